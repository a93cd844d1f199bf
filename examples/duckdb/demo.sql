.print 'A table, and three changes to it:'
CREATE OR REPLACE TABLE readings AS
SELECT ['Oslo', 'Lima', 'Pune'][i % 3 + 1] AS city, 10 + i % 3 * 8 + i % 5 AS celsius FROM range(3000) AS t(i);
SET VARIABLE loaded = (FROM lake.current_snapshot());

INSERT INTO readings VALUES ('Nuuk', -12);
UPDATE readings SET celsius = celsius + 1 WHERE city = 'Lima';
DELETE FROM readings WHERE city = 'Oslo';
SELECT snapshot_id, map_keys(changes) AS changes FROM lake.snapshots() WHERE snapshot_id >= getvariable('loaded');

.print 'Now:'
SELECT city, count(*) AS readings, avg(celsius) AS celsius FROM readings GROUP BY city ORDER BY city;

.print 'Before the changes:'
SELECT city, count(*) AS readings, avg(celsius) AS celsius
FROM readings AT (VERSION => getvariable('loaded')) GROUP BY city ORDER BY city;
