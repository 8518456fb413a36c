CREATE TABLE hookwell_tenants (name text PRIMARY KEY);

CREATE TABLE hookwell_logs (
    tenant text NOT NULL,
    name text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    -- Raised when a log is marked or held, so that hosts which have it open look again.
    revision bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, name)
);

-- Each line with its line feed, at the offset that it would have in a file. There is no foreign
-- key: lines are only written under their log's lock, and the check would cost every append.
CREATE TABLE hookwell_lines (
    tenant text NOT NULL,
    log bigint NOT NULL,
    start bigint NOT NULL,
    seq bigint,
    line bytea NOT NULL,
    PRIMARY KEY (tenant, log, start)
);
-- Uncompressed, so that part of a long line can be read without the rest.
ALTER TABLE hookwell_lines ALTER COLUMN line SET STORAGE EXTERNAL;

CREATE TABLE hookwell_notes (
    tenant text NOT NULL,
    log text NOT NULL,
    name text NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (tenant, log, name),
    FOREIGN KEY (tenant, log) REFERENCES hookwell_logs ON DELETE CASCADE
);

CREATE TABLE hookwell_tombstones (
    tenant text NOT NULL,
    hash text NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (tenant, hash)
);

DO $$
DECLARE
    guarded text;
BEGIN
    FOREACH guarded IN ARRAY ARRAY['hookwell_logs', 'hookwell_lines', 'hookwell_notes', 'hookwell_tombstones'] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', guarded);
        EXECUTE format('CREATE POLICY one_tenant ON %I USING (tenant = current_setting(''hookwell.tenant'', true))', guarded);
    END LOOP;
END $$;

CREATE VIEW hookwell_extents AS
SELECT tenant, name, id, revision, coalesce((
    SELECT start + octet_length(line) FROM hookwell_lines
    WHERE tenant = logs.tenant AND log = logs.id ORDER BY start DESC LIMIT 1
), 0) AS bytes
FROM hookwell_logs AS logs
WHERE tenant = current_setting('hookwell.tenant', true);

-- Takes a log's lock for this connection and then, in a later snapshot, says where the log ends.
-- If it is taken and there is no time to wait, gives a row of nulls.
CREATE FUNCTION hookwell_lock(key bigint, of_tenant text, of_name text, wait_ms bigint)
RETURNS TABLE (id bigint, revision bigint, bytes bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_lock(key) THEN
        IF wait_ms = 0 THEN
            RETURN NEXT;
            RETURN;
        END IF;
        PERFORM set_config('lock_timeout', wait_ms::text, true);
        PERFORM pg_advisory_lock(key);
    END IF;
    RETURN QUERY SELECT e.id, e.revision, e.bytes FROM hookwell_extents AS e
        WHERE e.tenant = of_tenant AND e.name = of_name;
END $$;
