"""Row numbers at one bit each, so that a scan can lead to every faulty row of any dataset."""

_BLOCK = 4096


class RowSet:
    def __init__(self) -> None:
        self._blocks: dict[int, int] = {}

    def add(self, row: int) -> None:
        block, bit = divmod(row, _BLOCK)
        self._blocks[block] = self._blocks.get(block, 0) | 1 << bit

    def first_from(self, row: int) -> int | None:
        for block in sorted(block for block in self._blocks if block >= row // _BLOCK):
            skipped = max(0, row - block * _BLOCK)
            if bits := self._blocks[block] >> skipped:
                return block * _BLOCK + skipped + (bits & -bits).bit_length() - 1
        return None
