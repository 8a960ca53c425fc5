"""Every operator, each declared once. Take a node apart with `match expr: case ops.Div(top, bottom): ...`."""

from derivant.notation.ops.arithmetic import *
from derivant.notation.ops.binders import *
from derivant.notation.ops.calculus import *
from derivant.notation.ops.conditions import *
from derivant.notation.ops.elementary import *
from derivant.notation.ops.entrywise import *
from derivant.notation.ops.indexing import *
from derivant.notation.ops.kronecker import *
from derivant.notation.ops.matrices import *
from derivant.notation.ops.probability import *
from derivant.notation.ops.sizing import *
from derivant.notation.ops.special import *
from derivant.notation.ops.trigonometric import *
from derivant.notation.tree import *
