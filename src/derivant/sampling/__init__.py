"""The search for counterexamples, and for points that show assumptions can be met. It knows nothing of the kernel."""

from derivant.sampling.counterexample import Counterexample
from derivant.sampling.search import Finding, search
from derivant.sampling.witness import witness

__all__ = ["Counterexample", "Finding", "search", "witness"]
