"""Calling generated code in its own toolchain, through one binary protocol."""
