"""Railway's GraphQL queries. Each is sent alone, since one refused field empties a whole reply."""

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Generic

from pydantic import Field

from billing_assets.connector.api.replies import Amount, Moment, Shape, ShapeT
from billing_assets.core.days import DAY
from billing_assets.vendors.railway.prices import METERS

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

_USAGE = """query DailyUsage($ws: String!, $from: DateTime!, $to: DateTime!) {
  usage(workspaceId: $ws, startDate: $from, endDate: $to, includeDeleted: true,
        groupBy: [PROJECT_ID, ENVIRONMENT_ID, SERVICE_ID], measurements: [%s]) {
    measurement value tags { projectId environmentId serviceId }
  }
}"""
_NAMED = "{ pageInfo { hasNextPage endCursor } edges { node { id name } } }"
_PROJECTS = f"""query Names($ws: String!, $after: String) {{
  projects(workspaceId: $ws, includeDeleted: true, first: 100, after: $after) {{
    pageInfo {{ hasNextPage endCursor }}
    edges {{ node {{ id name services {_NAMED} environments {_NAMED} }} }}
  }}
}}"""
_MORE_NAMES = "query MoreNames($id: String!, $after: String) { project(id: $id) { %s(first: 100, after: $after) %s } }"
_PLAN = "query Plan($ws: String!) { workspace(workspaceId: $ws) { plan createdAt } }"
_BILLING = """query Billing($ws: String!) {
  workspace(workspaceId: $ws) {
    customer { currentUsage isTrialing billingPeriod { start end } spendCommitment { minSpendAmountCents } }
  }
}"""
_AGENT = "query Agent($ws: String!) { agentUsage(workspaceId: $ws) { totalUsedCents billingPeriodEnd } }"

Cents = Annotated[int, Field(ge=0, lt=10**14)]


class _Answer(Shape, Generic[ShapeT]):
    data: ShapeT


class Tags(Shape):
    projectId: str | None = None
    environmentId: str | None = None
    serviceId: str | None = None


class Usage(Shape):
    measurement: str
    value: Amount
    tags: Tags


class _Usages(Shape):
    usage: list[Usage]


class _PageInfo(Shape):
    hasNextPage: bool
    endCursor: str | None = None


class _Node(Shape):
    id: str
    name: str
    services: "_Connection | None" = None
    environments: "_Connection | None" = None


class _Edge(Shape):
    node: _Node


class _Connection(Shape):
    pageInfo: _PageInfo
    edges: list[_Edge]

    def after(self) -> tuple[bool, str | None]:
        return self.pageInfo.hasNextPage, self.pageInfo.endCursor


class _Projects(Shape):
    projects: _Connection


class _Project(Shape):
    project: dict[str, _Connection]


class _Period(Shape):
    start: Moment
    end: Moment


class _Commitment(Shape):
    minSpendAmountCents: Cents


class Customer(Shape):
    currentUsage: Amount
    isTrialing: bool
    billingPeriod: _Period
    spendCommitment: _Commitment | None = None


class _HasCustomer(Shape):
    customer: Customer


class Workspace(Shape):
    plan: str
    createdAt: Moment


class AgentUsage(Shape):
    totalUsedCents: Cents
    billingPeriodEnd: Moment


class _HasAgentUsage(Shape):
    agentUsage: AgentUsage


class _Workspace(Shape, Generic[ShapeT]):
    workspace: ShapeT


def usage(client: "ApiClient", workspace_id: str, day: date) -> list[Usage]:
    days = {"from": f"{day}T00:00:00Z", "to": f"{day + DAY}T00:00:00Z"}
    return _ask(client, _Answer[_Usages], _USAGE % ", ".join(METERS), ws=workspace_id, **days).usage


def workspace(client: "ApiClient", workspace_id: str) -> Workspace:
    return _ask(client, _Answer[_Workspace[Workspace]], _PLAN, ws=workspace_id).workspace


def agent_usage(client: "ApiClient", workspace_id: str) -> AgentUsage:
    return _ask(client, _Answer[_HasAgentUsage], _AGENT, ws=workspace_id).agentUsage


def customer(client: "ApiClient", workspace_id: str) -> Customer:
    return _ask(client, _Answer[_Workspace[_HasCustomer]], _BILLING, ws=workspace_id).workspace.customer


def names(client: "ApiClient", workspace_id: str) -> dict[str, str]:
    """The name of each project, service and environment, by id."""

    def ask(cursor: str | None) -> _Connection:
        return _ask(client, _Answer[_Projects], _PROJECTS, ws=workspace_id, after=cursor).projects

    projects = [edge.node for page in client.pages(ask, _Connection.after) for edge in page.edges]
    parts = [
        node for project in projects for kind in ("services", "environments") for node in _all(client, project, kind)
    ]
    return {node.id: node.name for node in (*projects, *parts)}


def _all(client: "ApiClient", project: _Node, kind: str) -> Iterator[_Node]:
    first: _Connection | None = getattr(project, kind)

    def ask(cursor: str | None) -> _Connection:
        if first and not cursor:
            return first
        return _ask(client, _Answer[_Project], _MORE_NAMES % (kind, _NAMED), id=project.id, after=cursor).project[kind]

    return (edge.node for page in client.pages(ask, _Connection.after) for edge in page.edges)


def _ask(client: "ApiClient", shape: type[_Answer[ShapeT]], query: str, **variables: Any) -> ShapeT:
    return client.post(shape, {"query": query, "variables": variables}).data
