"""Rewrites that make generated code smaller and keep every output that was asked for."""

from treegen.ir import Model
from treegen.passes.drop_decided_tests import drop_decided_tests
from treegen.passes.drop_unused_columns import drop_unused_columns
from treegen.passes.keep_only_classes import keep_only_classes
from treegen.passes.merge_equal_leaves import merge_equal_leaves
from treegen.passes.votes_as_means import votes_as_means


def simplify(model: Model, *, proba: bool, reasons: bool) -> Model:
    """The model that code is written from. It never has Combine.VOTE or an unused input."""
    model = votes_as_means(model)
    if not reasons:  # reasons describe the trees as they were learned
        if not proba:
            model = keep_only_classes(model)
        # Dropping a test can bring two equal leaves together, so merging comes second.
        model = merge_equal_leaves(drop_decided_tests(model))
    return drop_unused_columns(model)
