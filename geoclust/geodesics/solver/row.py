"""The rows of the solver's scratch memory."""

KRYLOV = 60
# The evaluations that are left, then a flag that cancels all work; the ends of the curve; and the
# flow's arguments at one node.
BUDGET, START, END, POSITION, VELOCITY = range(5)
# Values at the nodes. A trial's rows stand two after the curve's.
CURVE, MISPLACEMENT, TRIAL, TRIAL_MISPLACEMENT, SLOPES, DEFECTS, STEP, REMAINDER = range(5, 13)
# The straight line, earlier curves, and then two runs of Krylov vectors.
CHORD, OLD, OLDER, BEST, BASE, DIRECTIONS = range(13, 19)
IMAGES = DIRECTIONS + KRYLOV
