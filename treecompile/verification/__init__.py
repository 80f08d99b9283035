"""Runs generated code against the in-memory model."""

from treecompile.verification.report import Check, Report
from treecompile.verification.verifier import Verifier

__all__ = ["Check", "Report", "Verifier"]
