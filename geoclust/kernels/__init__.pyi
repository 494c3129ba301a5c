from .arrays import Floats as Floats, Indices as Indices, aligned as aligned, scattered as scattered
from .assignment import ASSIGNMENT_SCRATCH as ASSIGNMENT_SCRATCH, assign as assign
from .compiler.jit import (
    inlined as inlined,
    kernel as kernel,
    reduction as reduction,
    subroutine as subroutine,
)
from .compiler.pointers import call as call, stack as stack
from .compiler.routines import compile_routine as compile_routine, evaluate as evaluate
from .compiler.simd import (
    WIDTH as WIDTH,
    below as below,
    lesser as lesser,
    load as load,
    padded as padded,
    repeat as repeat,
    store as store,
    where as where,
)
from .costs import (
    fill_costs as fill_costs,
    fill_table_costs as fill_table_costs,
    raise_squares as raise_squares,
    root_power as root_power,
    squared_gap as squared_gap,
    transpose_points as transpose_points,
)
from .formulas import (
    NAMES as NAMES,
    LogBesselI0 as LogBesselI0,
    compile_formulas as compile_formulas,
    statements as statements,
)
from .linalg.svd import blocks as blocks, product_svd as product_svd
from .linalg.triangular import cholesky as cholesky, from_triangles as from_triangles
from .neighbours import (
    Blocks as Blocks,
    near_blocks as near_blocks,
    near_squares as near_squares,
    pack_blocks as pack_blocks,
)
from .quadrature.tables import tensor_quadrature as tensor_quadrature
from .sparse_assignment import (
    SparseCosts as SparseCosts,
    aligned_rows as aligned_rows,
    assign_sparse as assign_sparse,
)
from .threads import (
    heed_abandonment as heed_abandonment,
    interruptibly as interruptibly,
    run_chunks as run_chunks,
    side_by_side as side_by_side,
    thread_count as thread_count,
    use_threads as use_threads,
)
from .tiles import (
    ROOM as ROOM,
    TILE as TILE,
    fill_gaps as fill_gaps,
    search_tile as search_tile,
    take_roots as take_roots,
    transpose_tile as transpose_tile,
)
