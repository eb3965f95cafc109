"""dbt binds some 700 macros to each node, twice, and a node calls a dozen. This binds each when it is first used."""

from collections.abc import Mapping
from functools import cached_property

from dbt.clients.jinja import MacroGenerator
from dbt.context.base import BaseContext
from dbt.context.macros import MacroNamespace, MacroNamespaceBuilder
from dbt.context.manifest import ManifestContext
from dbt_common.clients.jinja import MacroFuzzTemplate, NativeSandboxTemplate


class BoundMacro(MacroGenerator):
    """dbt would make a Jinja module for each call, though the macro looks its names up only as it runs."""

    @cached_property
    def _made(self):
        return super().get_macro()

    def get_macro(self):
        return self._made


class BoundMacros(Mapping):
    """One of dbt's namespaces, with its macros bound to another context."""

    def __init__(self, unbound, bind):
        self._unbound, self._bind = unbound, bind

    def __getitem__(self, name):
        found = self._unbound[name]
        return self._bind(found.macro) if isinstance(found, MacroGenerator) else BoundMacros(found, self._bind)

    def __contains__(self, name):
        return name in self._unbound

    def __iter__(self):
        return iter(self._unbound)

    def __len__(self):
        return len(self._unbound)


class Context(dict):
    macros: Mapping = {}

    def __missing__(self, name):
        return self.setdefault(name, self.macros[name])

    def __contains__(self, name):
        return super().__contains__(name) or name in self.macros

    def get(self, name, default=None):
        return self[name] if name in self else default  # noqa: SIM401


def install() -> None:
    start, build, to_dict = BaseContext.__init__, MacroNamespaceBuilder.build_namespace, ManifestContext.to_dict
    known = {}

    def start_with_context(self, *arguments, **options):
        start(self, *arguments, **options)
        self._ctx = Context(self._ctx)

    def build_once(builder, packages, context):
        if getattr(builder.node, "resource_type", None) == "unit_test":  # which may write to its namespaces
            return build(builder, packages, context)
        # A manifest's `packages` only ever grows.
        key = builder.root_package, builder.search_package, *builder.internal_package_names_order
        key += tuple(map(len, packages.values()))
        if key not in known or known[key][0] is not packages:
            namespace = build(builder, packages, None)
            known[key] = packages, namespace, dict(namespace)
        _, unbound, by_name = known[key]

        def bind(macro):
            return BoundMacro(macro, context, builder.node, builder.thread_ctx)

        parts = ("global_namespace", "local_namespace", "global_project_namespace", "packages")
        namespace = MacroNamespace(**{part: BoundMacros(getattr(unbound, part), bind) for part in parts})
        namespace.by_name = BoundMacros(by_name, bind)
        return namespace

    def to_lazy_dict(self):
        if not hasattr(self.namespace, "by_name"):
            return to_dict(self)
        context = super(ManifestContext, self).to_dict()
        context.macros = self.namespace.by_name
        context.update({name: context.macros[name] for name in context if name in context.macros})
        return context

    BaseContext.__init__ = start_with_context
    MacroNamespaceBuilder.build_namespace = build_once
    ManifestContext.to_dict = to_lazy_dict
    NativeSandboxTemplate.new_context = MacroFuzzTemplate.new_context  # which looks names up, and copies none
