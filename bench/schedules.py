"""Schedules to try against the rule's choice, for a chip with 32 lanes."""

from collections.abc import Iterator
from itertools import product

MULTIPROCESSORS = 132

Fields = dict[str, int | str]


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _threads(vectors: int, per_thread: int) -> int:
    threads = _ceil_div(vectors, per_thread)
    return _ceil_div(threads, 32) * 32 if threads > 32 else 1 << (threads - 1).bit_length()


def _vectors(length: int, element_bytes: int, small: bool) -> Iterator[tuple[int, str]]:
    full = 16 // element_bytes
    aligned = [width for width in (8, 4, 2, 1) if width <= full and length % width == 0]
    for width in aligned[: 3 if small else 1]:
        yield width, "aligned"
    if aligned[0] < full and length >= 64:
        yield full, "peeled"
        if full == 8 and length < 256:
            yield 4, "peeled"


def _elementwise(rows: int, cols: int, element_bytes: int, packed: bool) -> Iterator[Fields]:
    small = rows * cols <= 1 << 21
    for (width, align), per_thread, threads, warm in product(
        _vectors(cols if packed else rows * cols, element_bytes, small),
        (1, 2, 4),
        (64, 128, 256, 512, 1024),
        (0, 1),
    ):
        yield dict(
            vector=width,
            align=align,
            per_thread=per_thread,
            threads=threads,
            flat=int(not packed),
            merged=int(packed and align == "aligned"),
            warm=warm,
        )


def _resident(rows: int, cols: int, element_bytes: int, max_elements: int) -> Iterator[Fields]:
    small = rows * cols <= 1 << 18
    for (width, align), per_thread, cluster in product(
        _vectors(cols, element_bytes, small), (1, 2, 3, 4, 6, 8, 12), (1, 2, 4, 8)
    ):
        vectors = _ceil_div(cols // width, cluster)
        threads = _threads(vectors, per_thread)
        if (
            threads > 1024
            or per_thread != _ceil_div(vectors, threads)
            or per_thread * width > max_elements
            or threads < (4 if cluster == 1 else 64)
            or (cluster > 1 and cols * element_bytes < 8192)
            or (align == "peeled" and threads < 8)
        ):
            continue
        yield dict(
            vector=width, align=align, per_thread=per_thread, threads=threads, cluster=cluster
        )


def _rows_per_block(threads: int, blocks: tuple[int, ...]) -> set[int]:
    return {1 << max(block // threads, 1).bit_length() - 1 for block in blocks}


def _norm(rows: int, cols: int, element_bytes: int) -> Iterator[Fields]:
    for base in _resident(rows, cols, element_bytes, 64):
        threads, cluster = int(base["threads"]), int(base["cluster"])
        for count in _rows_per_block(threads, (32, 128, 256) if cluster == 1 else (32,)):
            for early, warm in product((0, 1), (0, 1)):
                yield base | dict(rows=count, early=early, warm=warm)
            if rows * cluster >= 4 * MULTIPROCESSORS * count:
                for pipelined, prefetch in ((1, 0), (0, 1), (1, 2)):
                    yield base | dict(
                        rows=count,
                        early=1,
                        warm=1,
                        pipelined=pipelined,
                        prefetch=prefetch,
                        blocks=MULTIPROCESSORS * 32,
                    )
    if cols * element_bytes >= 32768:
        for (width, align), per_thread, threads, cluster in product(
            _vectors(cols, element_bytes, False), (2, 4), (512, 1024), (1, 2, 4, 8)
        ):
            yield dict(
                vector=width,
                align=align,
                per_thread=per_thread,
                threads=threads,
                cluster=cluster,
                stream=1,
            )


def _backward(rows: int, cols: int, element_bytes: int) -> Iterator[Fields]:
    for base in _resident(rows, cols, element_bytes, 32):
        threads, cluster = int(base["threads"]), int(base["cluster"])
        staged = 4 * int(base["vector"]) * int(base["per_thread"]) * threads
        for count, waves, (pipelined, prefetch) in product(
            _rows_per_block(threads, (128, 256, 512, 1024) if cluster == 1 else (32,)),
            (1, 2, 4),
            ((1, 0), (1, 2), (0, 1), (0, 2)),
        ):
            if (count == 1 or staged * count <= 32768) and 256 <= threads * count * waves <= 2048:
                yield base | dict(
                    rows=count,
                    early=1,
                    warm=1,
                    pipelined=pipelined,
                    prefetch=prefetch,
                    occupancy=waves,
                    blocks=MULTIPROCESSORS * waves // cluster * cluster,
                )


def candidates(op: str, rows: int, cols: int, element_bytes: int) -> list[str]:
    """Values of the `schedule` option for an op named as in the benchmark's tables."""
    if op == "rms_bwd":
        found = _backward(rows, cols, element_bytes)
    elif "rms" in op:
        found = _norm(rows, cols, element_bytes)
    else:
        found = _elementwise(rows, cols, element_bytes, packed="_and_" in op)
    texts = (",".join(f"{name}:{value}" for name, value in fields.items()) for fields in found)
    return list(dict.fromkeys(texts))
