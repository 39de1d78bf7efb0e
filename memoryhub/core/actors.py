"""Who is acting. Every service takes an Actor, and answers only with what it may see."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from memoryhub.core import policy
from memoryhub.core.models import ApiKey, Person, Project
from memoryhub.core.policy import Policy
from memoryhub.errors import Forbidden, NotFound

KEY_SCOPES = ("read", "write", "export", "erase", "portal", "admin")
_ROLE_SCOPES = {
    "admin": {"read", "write", "export", "erase", "portal", "admin"},
    "reviewer": {"read", "write", "export", "erase", "review"},
}


@dataclass(frozen=True)
class Actor:
    kind: Literal["key", "device", "person", "staff", "system"]
    id: str
    name: str  # goes into audit events, so it never names a person who is remembered
    project_id: UUID
    policy: Policy
    scopes: frozenset[str]
    clearance: int
    person_id: UUID | None = None  # the only person within reach, if there is one

    @property
    def key_id(self) -> UUID | None:
        return UUID(self.id) if self.kind == "key" else None

    def can(self, *scopes: str) -> bool:
        """Whether it has any of `scopes`."""
        return not self.scopes.isdisjoint(scopes)

    def require(self, *scopes: str) -> None:
        if not self.can(*scopes):
            wanted = " or ".join(f"'{scope}'" for scope in scopes if scope != "review" or len(scopes) == 1)
            raise Forbidden(f"This needs the scope {wanted}.", code="missing_scope")


def of_key(key: ApiKey) -> Actor:
    rules = policy.resolve(key.project.policy)
    return Actor("key", str(key.id), key.name, key.project_id, rules, frozenset(key.scopes), key.clearance)


def of_person(person: Person) -> Actor:
    """The person remembered. They see all their memory, with spans masked until they reveal them."""
    scopes = frozenset({"read", "write", "export", "erase", "portal"})
    rules = policy.resolve(person.project.policy)
    return Actor("person", str(person.id), "", person.project_id, rules, scopes, 1, person.id)


def of_staff(project: Project, *, account_id: int | str, username: str, roles: Collection[str]) -> Actor:
    rules = policy.resolve(project.policy)
    scopes = frozenset(scope for role in roles for scope in _ROLE_SCOPES[role])
    clearance = 1 if "reviewer" in roles else rules.admin_clearance
    return Actor("staff", str(account_id), username, project.id, rules, scopes, clearance)


def system(project: Project, name: str = "system") -> Actor:
    """The service's own work, or an operator at the command line."""
    scopes = frozenset({*KEY_SCOPES, "review"})
    return Actor("system", name, name, project.id, policy.resolve(project.policy), scopes, 3)


def operator(project_name: str) -> Actor:
    """Someone at the command line, working on a project that exists."""
    project = Project.objects.filter(name=project_name).first()
    if project is None:
        raise NotFound(f"There is no project called '{project_name}'. `memoryhub key create` makes one.")
    return system(project, "operator")
