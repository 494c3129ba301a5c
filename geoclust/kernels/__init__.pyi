from .arrays import Floats as Floats
from .arrays import Indices as Indices
from .jit import kernel as kernel
from .jit import reduction as reduction
from .jit import subroutine as subroutine
from .threads import run_chunks as run_chunks
from .threads import thread_count as thread_count
from .threads import use_threads as use_threads
