"""Decides whose records an import takes. Where the file may hold several people, it stops and asks."""

from memoryhub.errors import Invalid
from memoryhub.imports.formats.owner_clues import Naming, naming
from memoryhub.imports.formats.owners import USER_ID, Field, OwnerCounts
from memoryhub.imports.stored_imports import Notes, Options


def settle(owners: OwnerCounts, options: Options, notes: Notes) -> None:
    """Sets the owner in `notes`. With none, every record is taken."""
    if options.one_person:
        return
    dividers = owners.dividers()
    if not dividers and options.source_user is None:
        notes.remarks += [
            f"The records were taken as one person's, though they differ in `{_printable(each.name)}`."
            for each in owners.doubts()[:3]
        ]
        return
    name = _holding_the_wanted_id(owners, dividers, named=options.source_user is not None)
    if name is None:
        raise _refusal(dividers)
    # Two customers may share a name.
    finer = [each for each in owners.of_wanted[name].dividers() if naming(each.name) < naming(name)]
    if finer:
        raise _refusal(finer)
    notes.owner, notes.owner_field = options.source_user or notes.user_id, name
    notes.among_others = len(owners.fields[name].values) > 1


def _holding_the_wanted_id(owners: OwnerCounts, dividers: list[Field], *, named: bool) -> str | None:
    """The person's own `user_id` counts only in a field that names people: elsewhere it may be chance."""
    if USER_ID in owners.fields:
        names = [USER_ID]
    elif named:
        names = [each.name for each in dividers] or list(owners.fields)
    else:
        names = [each.name for each in dividers if naming(each.name) <= Naming.PERSON]
    return min((name for name in names if name in owners.of_wanted), key=naming, default=None)


def _refusal(dividers: list[Field]) -> Invalid:
    if not dividers:
        return Invalid("No record of the file has the id given as the source user.", field="source_user")
    count, name = len(dividers[0].values), _printable(dividers[0].name)
    message = (
        f"The file seems to hold the records of {count:,} users, told apart by `{name}`. "
        "To import one of them, give their value there as `source_user` (--source-user). "
        "If all the records are one person's, set `one_person` (--one-person)."
    )
    return Invalid(message, field="source_user")


def _printable(name: str) -> str:
    """Names come from the file, and are shown in terminals."""
    return "".join(character if character.isprintable() else "?" for character in name[:60])
