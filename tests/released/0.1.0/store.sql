BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	run INTEGER NOT NULL, 
	task VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	result JSON, 
	CONSTRAINT pk_attempts PRIMARY KEY (run, task, number), 
	CONSTRAINT fk_attempts_run FOREIGN KEY(run) REFERENCES runs (id)
);
INSERT INTO "attempts" VALUES(1,'load',1,2,'{"tables": [{"table": "warehouse.old.items", "rows": 2, "bytes": 485, "seconds": 0.35980025000026217}]}');
INSERT INTO "attempts" VALUES(1,'check',1,2,'{"checks": [{"name": "warehouse.old.items unique(code)", "severity": "warn", "failingRows": 2, "columns": ["code", "n"], "sample": [["0042", 1], ["0042", 2]]}]}');
INSERT INTO "attempts" VALUES(1,'total',1,2,'{"tables": [{"table": "warehouse.old.total", "rows": 1}]}');
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	outcome VARCHAR NOT NULL, 
	detail JSON NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'2027-01-02 16:36:04.051530','admin','bundle.deploy','old/prod','ok','{"changed": ["nightly"], "refusals": 0}');
INSERT INTO "audit" VALUES(2,'2027-01-02 16:36:06.995221','admin','bundle.deploy','old/prod','ok','{"changed": ["nightly"], "refusals": 0}');
INSERT INTO "audit" VALUES(3,'2027-01-02 16:36:07.705579','admin','connection.create','drop','ok','{"scope": "group", "group": "data"}');
INSERT INTO "audit" VALUES(4,'2027-01-02 16:36:07.739128','admin','pipeline.create','by-hand','ok','{"group": "data", "statementLength": 8, "cron": null, "notebooks": []}');
INSERT INTO "audit" VALUES(5,'2027-01-02 16:36:19.419097','admin','group.create','g87d30a86','ok','{"principal": true}');
CREATE TABLE connections (
	scope VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	type VARCHAR NOT NULL, 
	config JSON NOT NULL, 
	secret BLOB NOT NULL, 
	secret_keys JSON DEFAULT '[]' NOT NULL, 
	usable_by JSON DEFAULT '[]' NOT NULL, 
	version INTEGER DEFAULT '1' NOT NULL, 
	last_rotated DATETIME, 
	break_glass JSON, 
	guarded BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_connections PRIMARY KEY (scope, owner, name)
);
INSERT INTO "connections" VALUES('group','data','drop','folder','{"path": "/srv/drop"}',X'','[]','[]',1,NULL,NULL,0);
CREATE TABLE deploys (
	id INTEGER NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	bundle VARCHAR NOT NULL, 
	target VARCHAR NOT NULL, 
	developer VARCHAR NOT NULL, 
	request JSON NOT NULL, 
	rolled_back BOOLEAN NOT NULL, 
	deployed_by VARCHAR NOT NULL, 
	deployed_at DATETIME NOT NULL, 
	CONSTRAINT pk_deploys PRIMARY KEY (id)
);
INSERT INTO "deploys" VALUES(1,'data','old','prod','','{"bundle": "old", "target": "prod", "mode": "production", "ownerGroup": "data", "pipelines": [{"name": "nightly", "ownerGroup": "data", "schedule": {"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}, "params": {"x": "1"}, "options": {"retries": 0}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 1 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}], "prune": true}',0,'admin','2027-01-02 16:36:04.049299');
INSERT INTO "deploys" VALUES(2,'data','old','prod','','{"bundle": "old", "target": "prod", "mode": "production", "ownerGroup": "data", "pipelines": [{"name": "nightly", "ownerGroup": "data", "schedule": {"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}, "params": {"x": "1"}, "options": {"retries": 0}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 10 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}], "prune": true}',0,'admin','2027-01-02 16:36:06.984612');
CREATE TABLE lineage_edges (
	id INTEGER NOT NULL, 
	input_namespace VARCHAR NOT NULL, 
	input_name VARCHAR NOT NULL, 
	output_namespace VARCHAR NOT NULL, 
	output_name VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	owner_group VARCHAR, 
	run_id VARCHAR NOT NULL, 
	event_time DATETIME NOT NULL, 
	whole BOOLEAN NOT NULL, 
	columns JSON NOT NULL, 
	complete BOOLEAN NOT NULL, 
	CONSTRAINT pk_lineage_edges PRIMARY KEY (id)
);
INSERT INTO "lineage_edges" VALUES(1,'bundle://data/nightly','data/*.csv#items','warehouse.old','items','nightly.load','data','60ce5d85-b223-56cc-af90-20501bbc4527','2027-01-02 16:36:15.711664',0,'[["code", "code"], ["n", "n"]]',1);
INSERT INTO "lineage_edges" VALUES(2,'warehouse.old','items','warehouse.old','total','nightly.total','data','06ca29da-cef8-5f16-95cc-4c746d03115d','2027-01-02 16:36:17.972705',1,'[["n", "n"]]',1);
CREATE TABLE lineage_runs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	owner_group VARCHAR, 
	origin_id VARCHAR NOT NULL, 
	event_type VARCHAR NOT NULL, 
	event_time DATETIME NOT NULL, 
	failed_posts INTEGER, 
	steps JSON NOT NULL
);
INSERT INTO "lineage_runs" VALUES(1,'60ce5d85-b223-56cc-af90-20501bbc4527','nightly.load','data','first','COMPLETE','2027-01-02 16:36:15.711664',NULL,'[{"kind": "write", "dataset": ["warehouse.old", "items"], "whole": false, "inputs": [{"dataset": ["bundle://data/nightly", "data/*.csv#items"], "columns": [["code", "code"], ["n", "n"]], "complete": true}]}]');
INSERT INTO "lineage_runs" VALUES(2,'77819759-7c9f-5969-90b8-bf5f8562044a','nightly.check','data','first','COMPLETE','2027-01-02 16:36:17.843381',NULL,'[{"kind": "read", "dataset": ["warehouse.old", "items"]}]');
INSERT INTO "lineage_runs" VALUES(3,'06ca29da-cef8-5f16-95cc-4c746d03115d','nightly.total','data','first','COMPLETE','2027-01-02 16:36:17.972705',NULL,'[{"kind": "write", "dataset": ["warehouse.old", "total"], "whole": true, "inputs": [{"dataset": ["warehouse.old", "items"], "columns": [["n", "n"]], "complete": true}]}]');
CREATE TABLE pipelines (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	schedule JSON, 
	schedule_since DATETIME NOT NULL, 
	options JSON NOT NULL, 
	version INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	manifest VARCHAR NOT NULL, 
	loaded_manifest VARCHAR, 
	digest VARCHAR NOT NULL, 
	task_kinds JSON NOT NULL, 
	writes JSON NOT NULL, 
	watched_file VARCHAR, 
	deployment JSON, 
	created_at DATETIME NOT NULL, 
	created_by VARCHAR NOT NULL, 
	changed_at DATETIME NOT NULL, 
	deleted_at DATETIME, 
	CONSTRAINT pk_pipelines PRIMARY KEY (id)
);
INSERT INTO "pipelines" VALUES('3e502df1-2aeb-4f26-a4a1-3c1142422456','nightly','data','','{"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}','2027-01-02 16:36:04.033954','{"retries": 0}',2,2,'9d51bd84140c49a6b42b01fdcc0bbe3eaa73241830c7189c193931178ecadd67','9d51bd84140c49a6b42b01fdcc0bbe3eaa73241830c7189c193931178ecadd67','cb00137ae4c8ad2851ea8ac15e51a4cd38e45dfa5d47894e5293f86b635fc95d','{"load": "ingest", "total": "sql", "check": "quality"}','["warehouse.old.*", "warehouse.old.total"]',NULL,'{"bundle": "old", "target": "prod", "revision": null, "deployedBy": "admin", "deployedAt": "2027-01-02T16:36:06.970512Z", "developer": "", "digest": "cb00137ae4c8ad2851ea8ac15e51a4cd38e45dfa5d47894e5293f86b635fc95d"}','2027-01-02 16:36:04.039102','admin','2027-01-02 16:36:06.971006',NULL);
INSERT INTO "pipelines" VALUES('f7488aa7-a04a-4b00-85a3-4ea7ecd0d814','by-hand','data','',NULL,'2027-01-02 16:36:07.729485','{}',1,1,'2fae487ac90d986b8429bf973f474dcebc1c73449a0f2678d0c67cd3a6beca04','2fae487ac90d986b8429bf973f474dcebc1c73449a0f2678d0c67cd3a6beca04','428147781d9d1a73fd276f731c5d0afae5ce52679fff19a8385c56a8559e2c79','{"run": "sql"}','[]',NULL,NULL,'2027-01-02 16:36:07.735854','admin','2027-01-02 16:36:07.734226',NULL);
CREATE TABLE principals (
	name VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	purpose VARCHAR NOT NULL, 
	ready BOOLEAN NOT NULL, 
	CONSTRAINT pk_principals PRIMARY KEY (name)
);
INSERT INTO "principals" VALUES('pipeline-data','data','pipeline',1);
INSERT INTO "principals" VALUES('pipeline-g87d30a86','g87d30a86','pipeline',1);
CREATE TABLE queries (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	engine_id VARCHAR, 
	server VARCHAR, 
	state VARCHAR NOT NULL, 
	sub VARCHAR NOT NULL, 
	user VARCHAR NOT NULL, 
	user_name VARCHAR NOT NULL, 
	warehouse VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	query_type VARCHAR, 
	created_at DATETIME NOT NULL, 
	started_at DATETIME, 
	ended_at DATETIME, 
	error_code VARCHAR, 
	error VARCHAR, 
	figures JSON NOT NULL, 
	tables_read JSON NOT NULL, 
	tables_written JSON NOT NULL, 
	sql VARCHAR NOT NULL, 
	CONSTRAINT pk_queries PRIMARY KEY (number)
);
INSERT INTO "queries" VALUES(1,'20270102_163618_2a840cdf4e5d',NULL,NULL,'FINISHED','1798907751366547','admin','admin','small','stardelt-nova','DATA_DEFINITION','2027-01-02 16:36:18.244320','2027-01-02 16:36:18.250188','2027-01-02 16:36:19.408314',NULL,NULL,'{"cpu_ms": 268, "output_rows": 0, "output_bytes": 0, "written_rows": null}','["warehouse.old.total"]','["warehouse.old.doubled"]','CREATE VIEW old.doubled AS SELECT 2 * n AS n FROM old.total');
CREATE TABLE rate_slots (
	id INTEGER NOT NULL, 
	sub VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_rate_slots PRIMARY KEY (id)
);
INSERT INTO "rate_slots" VALUES(1,'1798907751366547','pipeline.create','2027-01-02 17:36:04.030460');
INSERT INTO "rate_slots" VALUES(2,'1798907751366547','pipeline.create','2027-01-02 17:36:07.728806');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	pipeline_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
INSERT INTO "runs" VALUES(1,'3e502df1-2aeb-4f26-a4a1-3c1142422456','first',2,'2027-01-02 16:36:14.957760');
CREATE TABLE saved_queries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sub VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	sql VARCHAR NOT NULL, 
	warehouse VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL
);
CREATE TABLE statements (
	id VARCHAR NOT NULL, 
	sub VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	columns JSON NOT NULL, 
	row_count INTEGER NOT NULL, 
	truncated BOOLEAN NOT NULL, 
	error VARCHAR, 
	touched_at DATETIME NOT NULL, 
	CONSTRAINT pk_statements PRIMARY KEY (id)
);
CREATE TABLE versions (
	pipeline_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	definition JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	created_by VARCHAR NOT NULL, 
	CONSTRAINT pk_versions PRIMARY KEY (pipeline_id, number), 
	CONSTRAINT fk_versions_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
INSERT INTO "versions" VALUES('3e502df1-2aeb-4f26-a4a1-3c1142422456',1,'{"params": {"x": "1"}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 1 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}','2027-01-02 16:36:04.040877','admin');
INSERT INTO "versions" VALUES('3e502df1-2aeb-4f26-a4a1-3c1142422456',2,'{"params": {"x": "1"}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 10 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}','2027-01-02 16:36:06.983408','admin');
INSERT INTO "versions" VALUES('f7488aa7-a04a-4b00-85a3-4ea7ecd0d814',1,'{"tasks": [{"name": "run", "sql": "SELECT 1"}]}','2027-01-02 16:36:07.736216','admin');
CREATE TABLE warehouses (
	name VARCHAR NOT NULL, 
	definition JSON NOT NULL, 
	CONSTRAINT pk_warehouses PRIMARY KEY (name)
);
CREATE INDEX ix_audit_action ON audit (action);
CREATE INDEX ix_audit_actor ON audit (actor);
CREATE INDEX ix_audit_subject ON audit (subject);
CREATE INDEX ix_deploys_bundle ON deploys (bundle, target);
CREATE INDEX ix_lineage_edges_input_namespace ON lineage_edges (input_namespace, input_name);
CREATE UNIQUE INDEX ix_lineage_edges_output_namespace ON lineage_edges (output_namespace, output_name, input_namespace, input_name, job);
CREATE INDEX ix_lineage_edges_run_id ON lineage_edges (run_id);
CREATE INDEX ix_lineage_runs_event_time ON lineage_runs (event_time);
CREATE INDEX ix_lineage_runs_failed_posts ON lineage_runs (failed_posts);
CREATE UNIQUE INDEX ix_lineage_runs_id ON lineage_runs (id);
CREATE UNIQUE INDEX ix_pipelines_live_name ON pipelines (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_queries_created_at ON queries (created_at);
CREATE INDEX ix_queries_engine_id ON queries (engine_id);
CREATE UNIQUE INDEX ix_queries_id ON queries (id);
CREATE INDEX ix_queries_server ON queries (server);
CREATE INDEX ix_queries_sub ON queries (sub, number);
CREATE INDEX ix_rate_slots_sub ON rate_slots (sub, action);
CREATE INDEX ix_saved_queries_sub ON saved_queries (sub);
CREATE INDEX ix_statements_sub ON statements (sub);
CREATE UNIQUE INDEX ix_runs_pipeline_id ON runs (pipeline_id, run_id);
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('lineage_runs',3);
COMMIT;
