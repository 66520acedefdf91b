"""The texts that a widget's Corpus tab works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tokview import Corpus
from tokview.widgets.rpc.jobs import Jobs

Which = Literal["corpus", "other"]
#: Stands in for the text that the model knows already, until the user chooses some.
SAMPLE = (
    "The committee met on Tuesday, 14 May, and agreed (after a long debate) to publish the report.",
    '"Would you like some tea?" she asked. "No, thanks... I\'ve just had coffee!"',
    "Water boils at 100 °C at sea level; on a mountain, where the air is thinner, it boils sooner.",
    "To reset your password, open Settings > Account and follow the link that we send by e-mail.",
    "Prices rose by 3.5% last year, while wages -- adjusted for inflation -- fell again.",
    "Summarize the following article in three sentences, and explain why its author disagrees.",
    "Steps:\n\n1. Preheat the oven.\n2. Mix flour, sugar and eggs.\n3. Bake for 25-30 minutes.\n",
    'def mean(values):\n    """The average."""\n    return sum(values) / len(values)\n',
    "for (let i = 0; i < rows.length; i++) {\n\tconsole.log(`${i}: ${rows[i].name}`);\n}",
    "SELECT name, COUNT(*) AS orders FROM customers WHERE country = 'DE' GROUP BY name;",
)


@dataclass(frozen=True, eq=False)
class Choice:
    data: Any
    columns: str | Sequence[str] | None = None
    split: str | None = None
    encoding: str | None = None
    #: For what has no name of its own.
    name: str | None = None
    #: Set once it has been read, so that going back to it reads nothing.
    counted: Corpus | None = None


@dataclass
class CorpusChoices:
    chosen: dict[Which, Choice] = field(
        default_factory=lambda: {"other": Choice(SAMPLE, name="A short sample of English and code")}
    )
    #: The last of each that was read, to go back to when another cannot be.
    readable: dict[Which, Choice] = field(default_factory=dict)
    #: Grows with each choice, so that every display follows.
    version: int = 0
    jobs: Jobs = field(default_factory=Jobs)

    def choose(self, which: Which, choice: Choice) -> None:
        self.chosen[which] = choice
        self.version += 1

    def read_again(self, which: Which, **options: Any) -> None:
        self.choose(which, replace(self.chosen[which], counted=None, **options))
