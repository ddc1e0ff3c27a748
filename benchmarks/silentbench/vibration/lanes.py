"""Two steps on 32 frames at once, for numba's kernels.

They are written as LLVM's vectors, which it compiles for any processor. From plain loops it would
neither keep a sum in registers nor shuffle.

Reading memory sets the pace, so a table holds only the top half of each float: frames 0 to 15 in
the high halves of 16 words, and frames 16 to 31 in the low ones. That is exact for whole numbers up
to 256, and within 0.4% for others.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORDS = 16  # in a line of the processor's cache
LANES = 2 * WORDS
CHAINS = 2  # sums that do not wait for each other. A filter's taps come in multiples of this.
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), WORDS), ir.VectorType(ir.IntType(32), WORDS)
HIGH_HALF, ROUNDING, HALF_BITS = (INTEGERS([n] * WORDS) for n in (0xFFFF_0000, 0x8000, 16))


@intrinsic
def turn(_: Any, frames: Any, width: Any, rest: Any, table: Any, first: Any) -> Any:
    """Put `frames[lane, pixel] - rest[pixel]` into `table[pixel]`, for 16 pixels from `first` on.
    The rows of `frames` hold `width` floats or unsigned numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, width, rest, table, first = _values(context, builder, signature, arguments)
        kind = ir.VectorType(context.get_data_type(frames.dtype), WORDS)
        offsets = [builder.mul(width, width.type(lane)) for lane in range(LANES)]
        rows = [_load(builder, _at(builder, source, offset, first), kind) for offset in offsets]
        halves = _transposed(builder, rows[:WORDS]), _transposed(builder, rows[WORDS:])

        def bits(values: Any, level: Any) -> Any:
            floats = values if kind == FLOATS else builder.uitofp(values, FLOATS)
            return builder.add(builder.bitcast(builder.fsub(floats, level), INTEGERS), ROUNDING)

        for pixel, (high, low) in enumerate(zip(*halves, strict=True)):
            level = _everywhere(builder, builder.load(_at(builder, rest, first, pixel)))
            high, low = bits(high, level), bits(low, level)
            words = builder.or_(builder.and_(high, HIGH_HALF), builder.lshr(low, HALF_BITS))
            place = _at(builder, table, builder.mul(first, first.type(WORDS)), pixel * WORDS)
            _store(builder, words, place)

    return types.none(frames, types.intp, rest, table, types.intp), generate


@intrinsic
def weigh(_: Any, taps: Any, rows: Any, start: Any, stop: Any, table: Any, out: Any) -> Any:
    """Write the sum of `taps[n] * table[rows[n]]`, from `start` to `stop`, to `out[:32]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        taps, rows, start, stop, table, out = _values(context, builder, signature, arguments)
        sums = [
            [cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(2)]
            for _ in range(CHAINS)
        ]
        with cgutils.for_range_slice(builder, start, stop, start.type(CHAINS)) as (place, _):
            for chain, totals in enumerate(sums):
                row = builder.zext(builder.load(_at(builder, rows, place, chain)), start.type)
                line = _at(builder, table, builder.mul(row, row.type(WORDS)))
                words = _load(builder, line, INTEGERS)
                tap = _everywhere(builder, builder.load(_at(builder, taps, place, chain)))
                halves = builder.and_(words, HIGH_HALF), builder.shl(words, HALF_BITS)
                for total, half in zip(totals, halves, strict=True):
                    product = builder.fmul(tap, builder.bitcast(half, FLOATS), flags=["contract"])
                    more = builder.fadd(builder.load(total), product, flags=["contract"])
                    builder.store(more, total)
        for half, chains in enumerate(zip(*sums, strict=True)):
            whole = reduce(builder.fadd, map(builder.load, chains))
            _store(builder, whole, _at(builder, out, half * WORDS))

    return types.none(taps, rows, types.intp, types.intp, table, out), generate


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Zipping its halves four times transposes a matrix of 16 by 16."""
    half = WORDS // 2
    zips = [INTEGERS([n // 2 + n % 2 * WORDS + up for n in range(WORDS)]) for up in (0, half)]
    for _ in range(4):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in zips]
    return rows


def _everywhere(builder: Any, value: Any) -> Any:
    one = builder.insert_element(FLOATS(None), value, cgutils.intp_t(0))
    return builder.shuffle_vector(one, one, INTEGERS(None))


def _values(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """With each array as the address of its first element."""
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _at(builder: Any, address: Any, *offsets: Any) -> Any:
    for offset in offsets:
        address = builder.gep(address, [cgutils.intp_t(offset) if type(offset) is int else offset])
    return address


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _store(builder: Any, values: Any, address: Any) -> None:
    builder.store(values, builder.bitcast(address, values.type.as_pointer()), align=1)
