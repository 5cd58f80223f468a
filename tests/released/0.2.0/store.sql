BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE attempts (
	run INTEGER NOT NULL, 
	task VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	result JSON, progress JSON, lineage JSON, 
	CONSTRAINT pk_attempts PRIMARY KEY (run, task, number), 
	CONSTRAINT fk_attempts_run FOREIGN KEY(run) REFERENCES runs (id)
);
INSERT INTO "attempts" VALUES(1,'load',1,2,'{"tables": [{"table": "warehouse.old.items", "source": "items", "rows": 2, "bytes": 485, "seconds": 0.10930557000000363}]}','{"done": {"warehouse.old.items": {"table": "warehouse.old.items", "source": "items", "rows": 2, "bytes": 485, "seconds": 0.10930557000000363}}, "hasEnded": true, "cpuSeconds": 0.8431, "memoryPeakBytes": 259125248}',NULL);
INSERT INTO "attempts" VALUES(1,'total',1,2,'{"tables": [{"table": "warehouse.old.total", "rows": 1}]}','{}',NULL);
INSERT INTO "attempts" VALUES(1,'check',1,2,'{"checks": [{"name": "warehouse.old.items unique(code)", "severity": "warn", "failingRows": 2, "columns": ["code", "n"], "sample": [["0042", 1], ["0042", 2]], "reads": ["warehouse.old.items"]}]}','{}',NULL);
CREATE TABLE attribute_providers (
	owner_group VARCHAR NOT NULL, 
	url VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	cache_seconds INTEGER NOT NULL, 
	header_names JSON NOT NULL, 
	sealed_headers BLOB NOT NULL, 
	CONSTRAINT pk_attribute_providers PRIMARY KEY (owner_group)
);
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
INSERT INTO "audit" VALUES(1,'2027-01-03 01:31:20.751861','admin','bundle.deploy','old/prod','ok','{"changed": ["nightly"], "refusals": 0}');
INSERT INTO "audit" VALUES(2,'2027-01-03 01:31:23.798254','admin','bundle.deploy','old/prod','ok','{"changed": ["nightly"], "refusals": 0}');
INSERT INTO "audit" VALUES(3,'2027-01-03 01:31:36.480317','admin','pipeline.create','by-hand','ok','{"group": "data", "statementLength": 8, "cron": null, "notebooks": []}');
INSERT INTO "audit" VALUES(4,'2027-01-03 01:31:36.673802','admin','connection.create','drop','ok','{"scope": "group", "group": "data"}');
INSERT INTO "audit" VALUES(5,'2027-01-03 01:31:36.702574','admin','connection.create','shop','ok','{"scope": "group", "group": "data"}');
INSERT INTO "audit" VALUES(6,'2027-01-03 01:31:36.788462','admin','policy.put','staff','ok','{}');
INSERT INTO "audit" VALUES(7,'2027-01-03 01:31:36.853252','admin','project.create','people','ok','{"group": "data"}');
INSERT INTO "audit" VALUES(8,'2027-01-03 01:31:36.878909','admin','project.upload','people','ok','{"digest": "d666ab7b581a822440c200424592e80311657bce88df9610d6bf4b0a50776389", "bytes": 20}');
INSERT INTO "audit" VALUES(9,'2027-01-03 01:31:36.890160','admin','project.commit','people','ok','{"branch": "main", "commit": "14414888d691574d", "changed": 1}');
INSERT INTO "audit" VALUES(10,'2027-01-03 01:31:37.754109','admin','project.commit','people','ok','{"branch": "main", "commit": "3e116bfc02616acf", "changed": 1}');
INSERT INTO "audit" VALUES(11,'2027-01-03 01:31:37.772950','admin','project.commit','people','ok','{"branch": "main", "commit": "62b1190b6ae8e6a1", "changed": 1}');
INSERT INTO "audit" VALUES(12,'2027-01-03 01:31:37.807148','admin','project.commit','people','ok','{"branch": "main", "commit": "bacd422db952a100", "changed": 1}');
INSERT INTO "audit" VALUES(13,'2027-01-03 01:31:37.877074','admin','branch.create','people','ok','{"branch": "draft"}');
INSERT INTO "audit" VALUES(14,'2027-01-03 01:31:37.909501','admin','project.commit','people','ok','{"branch": "draft", "commit": "78d0c78fd7d17c7c", "changed": 1}');
INSERT INTO "audit" VALUES(15,'2027-01-03 01:31:39.183712','admin','project.sample','people','ok','{"branch": "main", "source": "crm"}');
INSERT INTO "audit" VALUES(16,'2027-01-03 01:31:39.223229','admin','connection.break-glass','shop','read','{"admin": "admin", "group": "data", "reason": "to see that it still opens"}');
CREATE TABLE connections (
	id VARCHAR NOT NULL, 
	scope VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	title VARCHAR, 
	kind VARCHAR, 
	settings JSON, 
	type VARCHAR NOT NULL, 
	config JSON NOT NULL, 
	secret BLOB NOT NULL, 
	secret_keys JSON DEFAULT '[]' NOT NULL, 
	secret_refs JSON DEFAULT '{}' NOT NULL, 
	usable_by JSON DEFAULT '[]' NOT NULL, 
	version INTEGER DEFAULT '1' NOT NULL, 
	last_rotated DATETIME, 
	break_glass JSON, 
	guarded BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DATETIME, 
	created_by VARCHAR, 
	changed_at DATETIME, 
	changed_by VARCHAR, 
	deleted_at DATETIME, 
	deleted_by VARCHAR, 
	CONSTRAINT pk_connections PRIMARY KEY (id)
);
INSERT INTO "connections" VALUES('0d8ca92b-693d-4b42-bb16-cccc01e3eb5d','group','data','drop',NULL,NULL,NULL,'folder','{"path": "/srv/drop"}',X'','[]','{}','[]',1,NULL,NULL,0,'2027-01-03 01:31:36.659362','admin','2027-01-03 01:31:36.659367','admin',NULL,NULL);
INSERT INTO "connections" VALUES('2213450d-49c2-4e2d-9083-52a05ed099ec','group','data','shop',NULL,NULL,NULL,'generic','{}',X'67414141414142724F61543469557579637A397430376E3978646D6A354C6F3366356852795349646D5157344A55664264383362743350494E7A53624245396F645142717638357550742D79516F4D4730766C6333486C6B6343596B553276456A306464646179476D65324468454F7856316731346F3036456A4C543871704E7739477648664150323967787131785675637043796C49475A7479506475426861773D3D','["password", "user"]','{}','[]',1,NULL,'{"by": "admin", "at": "2027-01-03T01:31:39.211449Z", "reason": "to see that it still opens"}',0,'2027-01-03 01:31:36.692853','admin','2027-01-03 01:31:36.692858','admin',NULL,NULL);
CREATE TABLE deliveries (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id VARCHAR NOT NULL, 
	channel VARCHAR NOT NULL, 
	receiver VARCHAR NOT NULL, 
	event JSON, 
	attempts INTEGER NOT NULL, 
	due_at DATETIME NOT NULL
);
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
INSERT INTO "deploys" VALUES(1,'data','old','prod','','{"bundle": "old", "target": "prod", "mode": "production", "ownerGroup": "data", "pipelines": [{"name": "nightly", "ownerGroup": "data", "schedule": {"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}, "options": {"retries": 0}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 1 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}], "prune": true}',0,'admin','2027-01-03 01:31:20.747231');
INSERT INTO "deploys" VALUES(2,'data','old','prod','','{"bundle": "old", "target": "prod", "mode": "production", "ownerGroup": "data", "pipelines": [{"name": "nightly", "ownerGroup": "data", "schedule": {"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}, "options": {"retries": 0}, "tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 10 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}], "prune": true}',0,'admin','2027-01-03 01:31:23.794984');
CREATE TABLE earlier_edges (
	id INTEGER NOT NULL, 
	input_namespace VARCHAR NOT NULL, 
	input_name VARCHAR NOT NULL, 
	output_namespace VARCHAR NOT NULL, 
	output_name VARCHAR NOT NULL, 
	columns JSON NOT NULL, 
	complete BOOLEAN NOT NULL, 
	CONSTRAINT pk_earlier_edges PRIMARY KEY (id)
);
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
INSERT INTO "lineage_edges" VALUES(1,'bundle://data/nightly','data/*.csv#items','warehouse.old','items','nightly.load','data','8d8ed435-20ef-5b33-949c-d15e6e78b0d1','2027-01-03 01:31:32.891641',0,'[["code", "code"], ["n", "n"]]',1);
INSERT INTO "lineage_edges" VALUES(2,'warehouse.old','items','warehouse.old','total','nightly.total','data','02e41238-f2ef-57c6-9aec-25529700c78a','2027-01-03 01:31:35.883140',1,'[["n", "n"]]',1);
CREATE TABLE lineage_runs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	owner_group VARCHAR, 
	origin_id VARCHAR NOT NULL, 
	event_type VARCHAR NOT NULL, 
	event_time DATETIME NOT NULL, 
	steps JSON NOT NULL
);
INSERT INTO "lineage_runs" VALUES(1,'8d8ed435-20ef-5b33-949c-d15e6e78b0d1','nightly.load','data','first','COMPLETE','2027-01-03 01:31:32.891641','[{"kind": "write", "dataset": ["warehouse.old", "items"], "whole": false, "inputs": [{"dataset": ["bundle://data/nightly", "data/*.csv#items"], "columns": [["code", "code"], ["n", "n"]], "complete": true}]}]');
INSERT INTO "lineage_runs" VALUES(2,'02e41238-f2ef-57c6-9aec-25529700c78a','nightly.total','data','first','COMPLETE','2027-01-03 01:31:35.883140','[{"kind": "write", "dataset": ["warehouse.old", "total"], "whole": true, "inputs": [{"dataset": ["warehouse.old", "items"], "columns": [["n", "n"]], "complete": true}]}]');
INSERT INTO "lineage_runs" VALUES(3,'0a85b685-6d3f-5d69-b8a6-00318d0e2b70','nightly.check','data','first','COMPLETE','2027-01-03 01:31:36.054172','[{"kind": "read", "dataset": ["warehouse.old", "items"]}]');
CREATE TABLE membership_attributes (
	sub VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	attributes JSON NOT NULL, 
	CONSTRAINT pk_membership_attributes PRIMARY KEY (sub, owner_group)
);
CREATE TABLE notifiers (
	id VARCHAR NOT NULL, 
	pipeline_id VARCHAR NOT NULL, 
	is_declared BOOLEAN NOT NULL, 
	name VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	is_enabled BOOLEAN NOT NULL, 
	events JSON NOT NULL, 
	tables JSON NOT NULL, 
	url VARCHAR, 
	secret BLOB, 
	secret_reference VARCHAR, 
	connection VARCHAR, 
	late_after_seconds INTEGER, 
	watched_since DATETIME NOT NULL, 
	late_at DATETIME, 
	created_at DATETIME NOT NULL, 
	created_by VARCHAR NOT NULL, 
	changed_at DATETIME NOT NULL, 
	changed_by VARCHAR NOT NULL, 
	deleted_at DATETIME, 
	CONSTRAINT pk_notifiers PRIMARY KEY (id), 
	CONSTRAINT fk_notifiers_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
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
	deleted_at DATETIME, title VARCHAR, notify JSON DEFAULT '[]' NOT NULL, workers JSON, changed_by VARCHAR, deleted_by VARCHAR, 
	CONSTRAINT pk_pipelines PRIMARY KEY (id)
);
INSERT INTO "pipelines" VALUES('c53bd19c-c87d-47e8-ae79-9565f3e66ebf','nightly','data','','{"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"}','2027-01-03 01:31:20.716805','{"retries": 0}',2,2,'dd62b921c46e2239579a722a25c4d2e92920261dc1012af1d75cbec98b2800e7','dd62b921c46e2239579a722a25c4d2e92920261dc1012af1d75cbec98b2800e7','9e90f26e8be19d6e2091d9d3cf590b5c156ab26147e5094bc62e3b68efff31c5','{"load": "ingest", "total": "sql", "check": "quality"}','["warehouse.old.*", "warehouse.old.total"]',NULL,'{"bundle": "old", "target": "prod", "revision": null, "deployedBy": "admin", "deployedAt": "2027-01-03T01:31:23.780543Z", "developer": "", "digest": "9e90f26e8be19d6e2091d9d3cf590b5c156ab26147e5094bc62e3b68efff31c5"}','2027-01-03 01:31:20.724634','admin','2027-01-03 01:31:23.781371',NULL,NULL,'[]',NULL,'admin',NULL);
INSERT INTO "pipelines" VALUES('3fc5a4ab-1898-4426-b651-de32e803a98d','by-hand','data','',NULL,'2027-01-03 01:31:36.471990','{}',1,1,'936fc4cf7627aee472efaccf276ea2d32acf8f1eb93e5deb308fed0efec4ea38','936fc4cf7627aee472efaccf276ea2d32acf8f1eb93e5deb308fed0efec4ea38','428147781d9d1a73fd276f731c5d0afae5ce52679fff19a8385c56a8559e2c79','{"run": "sql"}','[]',NULL,NULL,'2027-01-03 01:31:36.473903','admin','2027-01-03 01:31:36.472705',NULL,NULL,'[]',NULL,'admin',NULL);
INSERT INTO "pipelines" VALUES('6fdf0936-c20c-4a11-a650-20f715192e5e','project-people','data','Runs the recipe of the project people.',NULL,'2027-01-03 01:31:36.842479','{"retries": 0}',1,1,'435572d02cd7aebde359d2b20b20262fd0f910238229976c03ce36bc33acdf42','435572d02cd7aebde359d2b20b20262fd0f910238229976c03ce36bc33acdf42','28f2066a990bd9a317887f59844fd420999a5eb15592a10ff1c282a0db1e449b','{"run": "recipe"}','["warehouse.silver.people", "warehouse.silver.people_crm_invalid"]',NULL,NULL,'2027-01-03 01:31:36.844614','admin','2027-01-03 01:31:36.842888',NULL,NULL,'[]',NULL,'admin',NULL);
CREATE TABLE policies (
	scope VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	definition JSON NOT NULL, 
	author_is_bound BOOLEAN NOT NULL, 
	is_retired BOOLEAN NOT NULL, 
	mapped JSON NOT NULL, 
	updated_by VARCHAR NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT pk_policies PRIMARY KEY (scope, name)
);
INSERT INTO "policies" VALUES('api','staff','Admin','{"tables": ["warehouse.hr.staff"], "rowFilter": "region = ${caller.region}", "masks": [{"columns": ["ssn"]}]}',0,0,'[]','admin','2027-01-03 01:31:36.779563');
CREATE TABLE principals (
	name VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	purpose VARCHAR NOT NULL, 
	ready BOOLEAN NOT NULL, 
	CONSTRAINT pk_principals PRIMARY KEY (name)
);
INSERT INTO "principals" VALUES('pipeline-data','data','pipeline',1);
CREATE TABLE project_branches (
	project_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	head VARCHAR NOT NULL, 
	created_by VARCHAR NOT NULL, 
	CONSTRAINT pk_project_branches PRIMARY KEY (project_id, name), 
	CONSTRAINT fk_project_branches_project_id FOREIGN KEY(project_id) REFERENCES projects (id)
);
INSERT INTO "project_branches" VALUES('6cbb6432-7515-444c-bea1-f8010f186354','main','bacd422db952a100','admin@localhost');
INSERT INTO "project_branches" VALUES('6cbb6432-7515-444c-bea1-f8010f186354','draft','78d0c78fd7d17c7c','admin@localhost');
CREATE TABLE project_commits (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	project_id VARCHAR NOT NULL, 
	parent VARCHAR, 
	merged VARCHAR, 
	author VARCHAR NOT NULL, 
	message VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	distance INTEGER NOT NULL, 
	entries JSON NOT NULL, 
	CONSTRAINT pk_project_commits PRIMARY KEY (number), 
	CONSTRAINT fk_project_commits_project_id FOREIGN KEY(project_id) REFERENCES projects (id)
);
INSERT INTO "project_commits" VALUES(1,'8cb374ce80ab260a','6cbb6432-7515-444c-bea1-f8010f186354',NULL,NULL,'admin@localhost','Create the project','2027-01-03 01:31:36.802762',0,'{}');
INSERT INTO "project_commits" VALUES(2,'14414888d691574d','6cbb6432-7515-444c-bea1-f8010f186354','8cb374ce80ab260a',NULL,'admin@localhost','Add sources crm','2027-01-03 01:31:36.884117',1,'{"sources": {"crm": {"from": {"files": "c.csv"}, "digest": "d666ab7b581a822440c200424592e80311657bce88df9610d6bf4b0a50776389"}}}');
INSERT INTO "project_commits" VALUES(3,'3e116bfc02616acf','6cbb6432-7515-444c-bea1-f8010f186354','14414888d691574d',NULL,'admin@localhost','Add elements email','2027-01-03 01:31:37.738443',2,'{"elements": {"email": {"rules": ["email"]}}}');
INSERT INTO "project_commits" VALUES(4,'62b1190b6ae8e6a1','6cbb6432-7515-444c-bea1-f8010f186354','3e116bfc02616acf',NULL,'admin@localhost','Add mappings crm/E-Mail','2027-01-03 01:31:37.768600',3,'{"mappings": {"crm/E-Mail": {"element": "email"}}}');
INSERT INTO "project_commits" VALUES(5,'bacd422db952a100','6cbb6432-7515-444c-bea1-f8010f186354','62b1190b6ae8e6a1',NULL,'admin@localhost','Add targets clean','2027-01-03 01:31:37.795155',4,'{"targets": {"clean": {"to": {"schema": "silver"}, "table": "people"}}}');
INSERT INTO "project_commits" VALUES(6,'78d0c78fd7d17c7c','6cbb6432-7515-444c-bea1-f8010f186354','bacd422db952a100',NULL,'admin@localhost','Add elements city','2027-01-03 01:31:37.902528',5,'{"elements": {"city": {}}}');
CREATE TABLE project_runs (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	project_id VARCHAR NOT NULL, 
	branch VARCHAR NOT NULL, 
	"commit" VARCHAR NOT NULL, 
	sandbox VARCHAR, 
	pipeline_id VARCHAR NOT NULL, 
	run_id VARCHAR, 
	task VARCHAR NOT NULL, 
	started_by VARCHAR, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_project_runs PRIMARY KEY (number), 
	CONSTRAINT fk_project_runs_project_id FOREIGN KEY(project_id) REFERENCES projects (id), 
	CONSTRAINT fk_project_runs_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
CREATE TABLE projects (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	owner_group VARCHAR NOT NULL, 
	deployment JSON, 
	created_at DATETIME NOT NULL, 
	created_by VARCHAR NOT NULL, 
	deleted_at DATETIME, 
	CONSTRAINT pk_projects PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES('6cbb6432-7515-444c-bea1-f8010f186354','people','data',NULL,'2027-01-03 01:31:36.801453','admin@localhost',NULL);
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
CREATE TABLE rate_slots (
	id INTEGER NOT NULL, 
	sub VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_rate_slots PRIMARY KEY (id)
);
INSERT INTO "rate_slots" VALUES(1,'1798939863916013','pipeline.create','2027-01-03 02:31:20.712270');
INSERT INTO "rate_slots" VALUES(2,'1798939863916013','pipeline.create','2027-01-03 02:31:36.471310');
INSERT INTO "rate_slots" VALUES(3,'1798939863916013','pipeline.create','2027-01-03 02:31:36.798535');
INSERT INTO "rate_slots" VALUES(4,'1798939863916013','connection.break-glass','2027-01-03 01:41:39.210044');
CREATE TABLE route_runs (
	id VARCHAR NOT NULL, 
	pipeline_id VARCHAR NOT NULL, 
	run INTEGER, 
	task VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	version_id VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	attempt_id VARCHAR, 
	signal VARCHAR, 
	signalled_at DATETIME, 
	was_resumed BOOLEAN NOT NULL, 
	records BIGINT NOT NULL, 
	bytes BIGINT NOT NULL, 
	error VARCHAR, 
	cpu_seconds DOUBLE NOT NULL, 
	memory_peak_bytes BIGINT NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	scheduled_at DATETIME, 
	requested_at DATETIME, 
	started_at DATETIME, 
	ended_at DATETIME, 
	updated_at DATETIME NOT NULL, 
	listed_at DATETIME NOT NULL, 
	CONSTRAINT pk_route_runs PRIMARY KEY (id), 
	CONSTRAINT fk_route_runs_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id), 
	CONSTRAINT fk_route_runs_run FOREIGN KEY(run) REFERENCES runs (id)
);
INSERT INTO "route_runs" VALUES('1400b69b-bcff-5be6-8865-060ff8f22a7e','c53bd19c-c87d-47e8-ae79-9565f3e66ebf',NULL,'load',2,'10ccd2e3-5757-5d4a-a79c-3ab1ab158bb6','scheduled',NULL,NULL,NULL,0,0,0,NULL,0.0,0,0,'2027-01-03 01:31:20.743280','2028-02-29 02:00:00.000000',NULL,NULL,NULL,'2027-01-03 01:31:20.743285','2028-02-29 02:00:00.000000');
INSERT INTO "route_runs" VALUES('ae6b91d9-e77c-5630-985c-16c348d4b591','c53bd19c-c87d-47e8-ae79-9565f3e66ebf',1,'load',2,'10ccd2e3-5757-5d4a-a79c-3ab1ab158bb6','completed','01a2d92c-3d0e-7248-a0b3-c9704dd4bdd8',NULL,NULL,0,2,485,NULL,0.8431,259125248,3,'2027-01-03 01:31:24.786716',NULL,'2027-01-03 01:31:24.786716','2027-01-03 01:31:25.337000','2027-01-03 01:31:32.955968','2027-01-03 01:31:33.659840','2027-01-03 01:31:25.337000');
CREATE TABLE run_sweep (
	id INTEGER NOT NULL, 
	until DATETIME NOT NULL, 
	CONSTRAINT pk_run_sweep PRIMARY KEY (id)
);
INSERT INTO "run_sweep" VALUES(1,'2027-01-03 01:31:31.593119');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	pipeline_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, status VARCHAR DEFAULT 'requested' NOT NULL, is_open BOOLEAN DEFAULT 0 NOT NULL, stamp VARCHAR, is_scheduled BOOLEAN DEFAULT 0 NOT NULL, due_at DATETIME, ended_at DATETIME, told_late JSON DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
INSERT INTO "runs" VALUES(1,'c53bd19c-c87d-47e8-ae79-9565f3e66ebf','first',2,'2027-01-03 01:31:25.139667','completed',0,'success 2027-01-03 01:31:36.351252+00:00 2027-01-03 01:31:33.035296+00:00',0,'2027-01-03 01:31:24.786716','2027-01-03 01:31:36.351252','[]');
CREATE TABLE saved_queries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sub VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	sql VARCHAR NOT NULL, 
	warehouse VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL
);
INSERT INTO "saved_queries" VALUES(1,'1798939863916013','Total','TABLE old.total','','2027-01-03 01:31:36.746209');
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
	created_by VARCHAR NOT NULL, graph JSON, 
	CONSTRAINT pk_versions PRIMARY KEY (pipeline_id, number), 
	CONSTRAINT fk_versions_pipeline_id FOREIGN KEY(pipeline_id) REFERENCES pipelines (id)
);
INSERT INTO "versions" VALUES('c53bd19c-c87d-47e8-ae79-9565f3e66ebf',1,'{"tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 1 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}','2027-01-03 01:31:20.729200','admin',NULL);
INSERT INTO "versions" VALUES('c53bd19c-c87d-47e8-ae79-9565f3e66ebf',2,'{"tasks": [{"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}}, {"name": "total", "sql": "SELECT sum(n) * 10 AS n FROM old.items", "into": {"table": "warehouse.old.total"}}, {"name": "check", "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}]}], "files": {"data/items.csv": "f79749a15ec5d870222016ba41b4fcb31ff4931fba16ee6902ce994e08ed2c2a"}}','2027-01-03 01:31:23.786869','admin',NULL);
INSERT INTO "versions" VALUES('3fc5a4ab-1898-4426-b651-de32e803a98d',1,'{"tasks": [{"name": "run", "sql": "SELECT 1"}]}','2027-01-03 01:31:36.474594','admin',NULL);
INSERT INTO "versions" VALUES('6fdf0936-c20c-4a11-a650-20f715192e5e',1,'{"params": {"pin": ""}, "tasks": [{"name": "run", "recipe": {"project": "people", "stored": true}}]}','2027-01-03 01:31:36.845380','admin',NULL);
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
CREATE UNIQUE INDEX ix_connections_live_name ON connections (scope, owner, name) WHERE deleted_at IS NULL;
CREATE INDEX ix_runs_is_open ON runs (is_open);
CREATE INDEX ix_runs_fires ON runs (pipeline_id, is_scheduled, due_at);
CREATE INDEX ix_route_runs_run ON route_runs (run);
CREATE INDEX ix_route_runs_version_id ON route_runs (version_id);
CREATE INDEX ix_route_runs_pipeline_id ON route_runs (pipeline_id, listed_at, id);
CREATE INDEX ix_route_runs_listed_at ON route_runs (listed_at, id);
CREATE INDEX ix_route_runs_status ON route_runs (status, pipeline_id);
CREATE INDEX ix_notifiers_late_at ON notifiers (late_at);
CREATE INDEX ix_notifiers_pipeline_id ON notifiers (pipeline_id);
CREATE INDEX ix_deliveries_due_at ON deliveries (due_at);
CREATE INDEX ix_deliveries_receiver ON deliveries (receiver, attempts, number);
CREATE UNIQUE INDEX ix_projects_live_name ON projects (name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX ix_project_commits_id ON project_commits (id);
CREATE UNIQUE INDEX ix_project_runs_id ON project_runs (id);
CREATE INDEX ix_project_runs_project_id ON project_runs (project_id);
CREATE UNIQUE INDEX ix_project_runs_pipeline_id ON project_runs (pipeline_id, run_id, task);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('deliveries',0);
INSERT INTO "sqlite_sequence" VALUES('lineage_runs',3);
INSERT INTO "sqlite_sequence" VALUES('saved_queries',1);
COMMIT;
