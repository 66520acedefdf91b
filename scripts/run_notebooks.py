"""Executes the tutorials in place, keeping only outputs that show without a kernel.

Arguments choose some of them by the start of their names, such as 07.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
WIDGET = "application/vnd.jupyter.widget-view+json"


def main() -> None:
    for path in sorted(FOLDER.glob("*.ipynb")):
        if not path.name.startswith(tuple(sys.argv[1:]) or ""):
            continue
        notebook = nbformat.read(path, as_version=4)
        client = NotebookClient(notebook, store_widget_state=False, record_timing=False)
        client.execute(cwd=str(FOLDER))
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
                for output in cell.outputs:
                    # A reference to a widget that no longer exists would hide the static summary.
                    output.get("data", {}).pop(WIDGET, None)
        notebook.metadata.pop("language_info", None)
        nbformat.write(notebook, path)
        print(path.name)


if __name__ == "__main__":
    main()
