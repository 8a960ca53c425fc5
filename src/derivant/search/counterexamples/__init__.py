"""The search for counterexamples, and for points that show assumptions can be met. It knows nothing of the kernel."""

from derivant.search.counterexamples.evidence import Counterexample
from derivant.search.counterexamples.finding import Finding, search
from derivant.search.counterexamples.witness import witness

__all__ = ["Counterexample", "Finding", "search", "witness"]
