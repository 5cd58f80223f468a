def rows(engine, sql, write_id=None):
    with engine.execute(sql, write_id=write_id) as answer:
        return [tuple(row.values()) for row in answer.batches.read_all().to_pylist()]
