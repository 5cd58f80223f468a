"""The faults of a bundle's projects that take a compiler to find."""

from __future__ import annotations

from collections.abc import Iterable

from airflow_nova.resources.bundle.loader import ResolvedTarget
from airflow_nova.resources.bundle.project_file import BundleProject
from airflow_nova.resources.bundle.report import BundleError, Fault


def require_projects_compile(targets: Iterable[ResolvedTarget]) -> None:
    projects = [each for target in targets for each in target.pipelines if isinstance(each, BundleProject)]
    if faults := {fault for project in projects for fault in _faults(project)}:
        raise BundleError(faults)


def _faults(project: BundleProject) -> list[Fault]:
    from airflow_nova.control.reports.checks import published_problems
    from airflow_nova.runtime.recipe.compiling import compile_problems

    recipe, source = project.work.recipe, project.source
    problems = [
        *compile_problems(recipe),
        *published_problems(recipe.endpoints, recipe.reports, project.work.final_tables),
    ]
    return [Fault(source.name, source.document.line_of(each.path), str(each)) for each in problems]
