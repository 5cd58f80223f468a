"""A project's recipe: how sources become clean, governed tables. Pure models, light to import."""

from airflow_nova.resources.recipe.derived import Enrichment, Extraction, Fact, KnowledgeBase
from airflow_nova.resources.recipe.elements import Binding, Element, FanOut, Mapping, Place
from airflow_nova.resources.recipe.model import Node, Recipe
from airflow_nova.resources.recipe.places import Analysis, ColumnAnalysis, Source, Target
from airflow_nova.resources.recipe.registered import ConnectorType, Endpoint, Parameter, Report, SqlKind
from airflow_nova.resources.recipe.rules import ReferenceList, Rule

__all__ = [
    "Analysis",
    "Binding",
    "ColumnAnalysis",
    "ConnectorType",
    "Element",
    "Endpoint",
    "Enrichment",
    "Extraction",
    "Fact",
    "FanOut",
    "KnowledgeBase",
    "Mapping",
    "Node",
    "Parameter",
    "Place",
    "Recipe",
    "ReferenceList",
    "Report",
    "Rule",
    "Source",
    "SqlKind",
    "Target",
]
