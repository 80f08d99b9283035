"""What JavaScript, Java, Go, C# and Rust share: all that works on rows of numbers.

Read in this order:

- `writing/` writes typed statements in any language that a `Syntax` describes.
- `core/` uses it for derived columns, refusals, nested ifs and answer steps.
- `kernels/` uses it for the tables of large models.
- `interface` names what callers see, and `plan` gathers all that a language's template prints.
- `running/` calls the generated code, to verify it and in a check script.
- `backend` is the record that each of the five languages completes.

A language's own folder and templates hold its syntax, its public functions and its toolchain.
"""
