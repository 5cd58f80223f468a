"""Wires the services together, once for every face."""

from airflow_nova.control.audit import Audit
from airflow_nova.control.bundle_files import BundleFiles
from airflow_nova.control.catalogs import Catalogs
from airflow_nova.control.connection_edits import ConnectionEdits
from airflow_nova.control.connections import Connections
from airflow_nova.control.deploys import Deploys
from airflow_nova.control.directory import Directory
from airflow_nova.control.gauges import Gauges
from airflow_nova.control.graph_pipelines import GraphPipelines
from airflow_nova.control.graph_validation import GraphValidator
from airflow_nova.control.groups import Groups
from airflow_nova.control.lineage import Lineage
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.masters import Masters
from airflow_nova.control.notebooks import Notebooks
from airflow_nova.control.notifiers.channel import NotifierChannel
from airflow_nova.control.notifiers.service import Notifiers
from airflow_nova.control.outbox import Outbox
from airflow_nova.control.outside import OutsideSync
from airflow_nova.control.pipeline_edits import PipelineEdits
from airflow_nova.control.pipelines import Pipelines
from airflow_nova.control.policies import Policies
from airflow_nova.control.principals import Principals
from airflow_nova.control.projects.service import Projects
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.queries import Queries
from airflow_nova.control.retention import Retention
from airflow_nova.control.runs import Runs
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.slot_chores import SlotChores
from airflow_nova.control.slots import Slots
from airflow_nova.control.store import open_store
from airflow_nova.control.streams import Streams
from airflow_nova.control.task_gateway import TaskGateway
from airflow_nova.control.upkeep import Upkeep
from airflow_nova.control.users import Users
from airflow_nova.control.workers import Workers
from airflow_nova.providers.objects import open_objects
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.settings import Settings


class Services:
    def __init__(self, settings: Settings, scheduler: Scheduler, directory: Directory) -> None:
        objects = open_objects(settings)
        releases = Releases(objects)
        manifests = Manifests(releases)
        self.settings = settings
        self.store = open_store(settings)
        self.audit = Audit(self.store)
        self.connections = Connections(settings, self.store, self.audit)
        self.notebooks = Notebooks(settings, self.store, self.audit)
        self.users = Users(self.store, self.audit, directory)
        self.groups = Groups(self.store, self.audit, directory, self.notebooks, settings)
        self.principals = Principals(self.store, self.audit, directory)
        self.files = BundleFiles(objects)
        self.pipelines = Pipelines(settings, releases, self.connections, self.notebooks, scheduler)
        self.publisher = Publisher(self.store, releases, manifests, scheduler)
        self.edits = PipelineEdits(self.store, self.audit, self.pipelines, self.publisher, scheduler)
        self.watched = OutsideSync(
            settings, self.store, self.audit, directory, self.connections, self.pipelines, self.publisher
        )
        self.workers = Workers()
        self.connection_edits = ConnectionEdits(self.store, self.audit, self.connections)
        validator = GraphValidator(settings, self.store, self.connections, self.workers)
        self.graphs = GraphPipelines(self.store, self.audit, self.pipelines, self.publisher, validator)
        self.lineage = Lineage(settings, self.store)
        self.upkeep = Upkeep(settings, self.audit, self.workers)
        self.queries = Queries(settings, self.store, self.audit, self.workers)
        self.replicas = self.queries.replicas
        self.catalogs = Catalogs(settings, self.store, self.audit, self.workers, self.queries, directory)
        self.runs = Runs(settings, self.store, self.audit, objects, manifests, self.publisher, scheduler)
        self.streams = Streams(self.store, self.audit, self.edits, self.runs, self.connections, self.workers)
        self.tasks = TaskGateway(
            settings, self.store, objects, self.connections, self.notebooks, manifests, scheduler
        )
        self.notifiers = Notifiers(self.store, self.audit, self.connections)
        self.outbox = Outbox(
            self.store, [NotifierChannel(settings, self.store, self.connections), *self.lineage.channels]
        )
        self.slots = Slots(settings, self.store, self.audit, self.connections, self.workers)
        self.slot_chores = SlotChores(settings, self.store, self.connections, self.workers)
        self.connections.before_delete = self.slot_chores.release_deleted
        self.policies = Policies(
            settings, self.store, self.audit, directory, self.workers, self.queries.subjects
        )
        self.projects = Projects(
            settings,
            self.store,
            self.audit,
            self.files,
            self.connections,
            self.pipelines,
            self.runs,
            self.workers,
            self.queries,
            self.policies,
        )
        self.retention = Retention(settings, self.store, objects, scheduler)
        self.gauges = Gauges(self.store, self.streams)
        self.masters = Masters(settings, self.store, self.audit, self.connections, self.projects)
        self.deploys = Deploys(
            self.store,
            self.audit,
            self.files,
            self.connections,
            self.pipelines,
            self.publisher,
            scheduler,
            self.projects.lifecycle,
            self.policies,
        )
