"""Protocols: ways to split a table, each named for the claim that its score tests."""

import numpy as np

from affectra.errors import AffectraError, listed
from affectra.evaluation.findings import Finding
from affectra.evaluation.given import given_folds, leak, mend_described, mended
from affectra.evaluation.splitter import NO_ROWS, ROLES, Fold, Plan, Splitter

_HELD_OUT = {f"new-{role}": role for role in ROLES} | {"random": "copy"}
_NAME = {role: protocol for protocol, role in _HELD_OUT.items()}
_MOST_COPIES = 0.9
_BLOCKS = Finding(
    "few-groups",
    "warning",
    "The rows name no trial, so they are split into contiguous blocks: neighbouring windows are "
    "alike, and a random split would leak. For a score that holds on new people, name their "
    "columns with --column subject=NAME --column trial=NAME.",
)
PROTOCOLS = ("given", *_HELD_OUT)


def plan(splitter: Splitter, protocol: str | None = None, n_folds: int = 5) -> Plan:
    """The folds of a protocol: by default, of the first for which there are enough groups."""
    if protocol not in (None, *PROTOCOLS):
        raise AffectraError(f"there is no protocol '{protocol}'. Try {listed(PROTOCOLS)}.")
    if n_folds < 2:
        raise AffectraError(f"cross-validation takes 2 folds or more, not {n_folds}.")
    if protocol in (None, "given") and (given := given_folds(splitter)):
        return _given_plan(splitter, given, n_folds, insisted=protocol == "given")
    if protocol == "given":
        raise AffectraError(
            f"{splitter.examples.source} has no given split. That takes a split column with "
            "train and test rows, or a fold column with two folds or more."
        )
    return _cross_validation(splitter, protocol, n_folds)


def final_plan(splitter: Splitter) -> Plan:
    """The one fold of a model to keep. It uses every row but those that a split marks as test."""
    train, dev, test = splitter.sides()
    if not len(train):
        train, dev, test = splitter.rows, NO_ROWS, NO_ROWS
    findings = []
    if len(test):
        roles, given = _leak_roles(splitter), Fold(train, dev, test)
        findings = [finding for role in roles if (finding := leak(splitter, [given], role))]
        test = test[~splitter.sharing(roles, test, given.seen)]
    if findings:
        findings.append(Finding("split-mended", "info", "The test score leaves those rows out."))
    protocol = "given" if len(dev) else _NAME[splitter.strongest_role(train)]
    return Plan(protocol, [splitter.fold(train, dev, test)], findings)


def _leak_roles(splitter: Splitter) -> list[str]:
    return [role for role in ("subject", *splitter.whole, "copy") if role in splitter.groupings]


def _given_plan(splitter: Splitter, given: list[Fold], n_folds: int, insisted: bool) -> Plan:
    roles = _leak_roles(splitter)
    findings = [finding for role in roles if (finding := leak(splitter, given, role))]
    as_given = [splitter.fold(fold.train, fold.validation, fold.test) for fold in given]
    if not findings:
        return Plan("given", as_given)
    if clean := mended(splitter, given, roles):
        return Plan("given", clean, [*findings, mend_described(as_given, clean)], as_given)
    # Someone who asks for a split that shares its subjects means to test on known people.
    if insisted and (clean := mended(splitter, given, [*splitter.whole, "copy"])):
        message = "As asked, the split stands, so the score may not hold for a new subject."
        return Plan(
            "given", clean, [*findings, Finding("group-overlap", "warning", message)], as_given
        )
    own = _cross_validation(splitter, None, n_folds)
    message = f"Too little of the given split is clean, so the score is from '{own.protocol}'."
    findings += [Finding("split-mended", "warning", message), *own.findings]
    return Plan(own.protocol, own.folds, findings, as_given)


def _cross_validation(splitter: Splitter, asked: str | None, n_folds: int) -> Plan:
    rows, source = splitter.rows, splitter.examples.source
    role = _HELD_OUT[asked] if asked else splitter.strongest_role(rows)
    if role not in splitter.groupings:
        raise AffectraError(
            f"{source} has no {role} column, which '{asked}' needs.\n"
            f"  Name it with --column {role}=NAME."
        )
    groups = splitter.groupings["copy"] if asked == "random" else splitter.groups(role, rows)
    tests = splitter.parts(rows, groups, n_folds, by_subject=role in ("session", "trial"))
    if len(tests) < 2:
        raise AffectraError(
            f"{source} can't be split for '{_NAME[role]}': by {listed({role, *splitter.whole})}, "
            "its rows form one group.\n  Add data, or choose another protocol with --protocol."
        )
    folds = []
    for test in tests:
        train = np.setdiff1d(rows, test)
        is_copy = splitter.sharing(["copy"], train, test)
        if is_copy.mean() > _MOST_COPIES:
            raise AffectraError(
                f"{source}: nearly every row has a copy under another {role}, so none is left to "
                "train on.\n  To test on new rows from known people, use --protocol random."
            )
        folds.append(splitter.fold(train[~is_copy], NO_ROWS, test))

    findings = _weaker_claim(splitter, role, asked is not None) + [_BLOCKS] * (role == "block")
    return Plan(_NAME[role], folds, findings)


def _weaker_claim(splitter: Splitter, held_out: str, asked: bool) -> list[Finding]:
    """Say which groups lie on both sides, and so what the score doesn't show."""
    stronger = ROLES[: list(_NAME).index(held_out)] + ("file",) * (asked and held_out == "copy")
    shared = next((role for role in stronger if role in splitter.groupings), None)
    if shared is None:
        return []
    cause = "As asked" if asked else f"With too few separable {shared}s to hold any out"
    message = (
        f"{cause}, the protocol is '{_NAME[held_out]}', "
        f"so the score may not hold for a new {shared}."
    )
    return [Finding("group-overlap" if asked else "few-groups", "warning", message)]
