"""The settings that a commit holds, and how the user's checkout differs from them."""

from msgspec.structs import replace

from earnest.config.layers import file_layer, settings_of, toml_layer
from earnest.config.load import FILE_NAME, parse_settings, user_file
from earnest.config.schema import Settings
from earnest.core.job import ChecksOrigin
from earnest.core.record import digest
from earnest.git.repository import Repository


async def settings_at(repository: Repository, commit: str) -> Settings:
    """The user's file, with the commit's on top."""
    layers = [file_layer(user_file())]
    committed = await repository.git.attempt("cat-file", "blob", f"{commit}:{FILE_NAME}")
    if committed.ok:
        name = f"{FILE_NAME} of the base, {commit[:12]}"
        parse_settings(committed.raw, name)  # Refuses a file with problems.
        layers.append(toml_layer(committed.raw, name))
    return settings_of(layers)


async def settings_for_base(
    repository: Repository, own: Settings, base: str
) -> tuple[Settings, ChecksOrigin]:
    """The settings that judge changes to this commit, and where they come from."""
    git = repository.git
    branch = (await git.attempt("symbolic-ref", "-q", "HEAD")).text.removeprefix("refs/heads/")
    has_file = (repository.root / FILE_NAME).is_file()
    file = await git.text("hash-object", "--", FILE_NAME) if has_file else ""
    origin = ChecksOrigin("", base, branch, file, *await _file_ids(repository, "HEAD", base))
    settings = await _updated_from_base(repository, own, origin)
    deciding = digest(settings.checks, settings.services, settings.workspace, settings.evidence)
    return settings, replace(origin, settings=deciding)


async def _updated_from_base(repository: Repository, settings: Settings, origin: ChecksOrigin) -> Settings:
    """With the base's checks, where the checkout's file is only an older version of the base's."""
    if not origin.in_base or origin.file != origin.committed or origin.file == origin.in_base:
        return settings
    fork = await repository.git.attempt("merge-base", "HEAD", origin.base_commit)
    if not fork.ok or await _file_ids(repository, fork.text) != [origin.file]:
        return settings
    older, newer = await settings_at(repository, fork.text), await settings_at(repository, origin.base_commit)
    # What differs from the older file was given by the caller, and stands.
    checks = newer.checks if settings.checks == older.checks else settings.checks
    setup = (
        newer.workspace.setup
        if settings.workspace.setup == older.workspace.setup
        else settings.workspace.setup
    )
    changed = {
        name: getattr(newer.evidence, name)
        for name in settings.evidence.__struct_fields__
        if getattr(settings.evidence, name) == getattr(older.evidence, name)
    }
    workspace, evidence = replace(settings.workspace, setup=setup), replace(settings.evidence, **changed)
    return replace(settings, checks=checks, workspace=workspace, evidence=evidence)


async def _file_ids(repository: Repository, *commits: str) -> list[str]:
    names = "".join(f"{commit}:{FILE_NAME}\n" for commit in commits)
    found = await repository.git.text("cat-file", "--batch-check=%(objectname)", stdin=names.encode())
    return ["" if line.endswith(" missing") else line for line in found.split("\n")]
