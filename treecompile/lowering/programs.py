"""The programs that generated code runs before and after the trees."""

from collections.abc import Sequence
from dataclasses import replace

from treecompile.ir import Model, Output, Target
from treecompile.ir.program import Builder, Program, Value


def derived_program(model: Model, columns: Sequence[int]) -> Program:
    """Make the program from the encoded features to some derived ones of `model.columns`."""
    builder = model.derived.builder(len(model.features))
    if not columns:
        return builder.finish([])
    program = model.derived.program
    wanted = tuple(program.results[column - len(model.features)] for column in columns)
    return builder.finish(builder.include(replace(program, results=wanted), builder.inputs))


def raw_program(output: Output) -> Program:
    """Make the program from the trees' sums to the raw scores."""
    builder = Builder([output.n_raw])
    return builder.finish([output.raw_step.apply(builder.inputs[0])])


def answer_program(output: Output, outputs: bool = True, classes: bool = True) -> Program:
    """Make the program from the raw scores to the answers.

    With `outputs`, the first result holds the numbers or the probabilities of all targets. With
    `classes`, a result follows for each target that has any: the position of its class.
    """
    builder = Builder([output.n_raw])
    scores: list[tuple[Target, Value]] = [
        (target, builder.inputs[0].pick(span.start, span.stop))
        for target, span in zip(output.targets, output.raw_spans, strict=True)
    ]
    results = []
    if outputs:
        results.append(builder.join(target.output_value(raw) for target, raw in scores))
    if classes and output.is_classifier:
        results += [target.class_value(raw) for target, raw in scores]
    return builder.finish(results)


def unrolled(program: Program) -> Program:
    """Rewrite a program with an input and a result for each column of its wide ones.

    The only wide values left are the joins that reductions read. This suits a language without
    loops, and reads well where there are few columns.
    """
    wide = Builder(program.input_widths)
    no_softmax = {operation.name for operation in program.operations} - {"softmax"}
    program = wide.finish(wide.include(program, wide.inputs, kept=no_softmax))
    builder = Builder([1] * sum(program.input_widths))
    inputs = iter(builder.inputs)
    values = [[next(inputs) for _ in range(width)] for width in program.input_widths]
    for position, operation in enumerate(program.operations, program.n_inputs):
        name, constants, shape = operation.name, operation.constants, operation.operator.shape
        operands = [values[at] for at in operation.operands]
        if shape == "constant":
            columns = [builder.add(name, constants=[number]) for number in constants]
        elif shape == "pick":
            columns = operands[0][int(constants[0]) : int(constants[1])]
        elif shape == "join":
            columns = [column for operand in operands for column in operand]
        elif shape == "reduce":
            columns = [builder.add(name, builder.add("join", *operands[0]), constants=constants)]
        else:
            columns = [
                builder.add(name, *(each[k % len(each)] for each in operands), constants=constants)
                for k in range(program.widths[position])
            ]
        values.append(columns)
    return builder.finish(column for at in program.results for column in values[at])
