-- What changed from version {old} of a {service} to version {new}: each method's percentage of its version's CPU time,
-- with all that it calls. Percentages can be compared even if one version ran for longer, or on more hosts.
WITH cpu AS (
    SELECT
        ResourceAttributes['service.version'] AS version,
        (length(TimestampsUnixNano) + arraySum(Values)) * Period AS nanoseconds,
        FunctionNames
    FROM otel.otel_profiles
    WHERE ServiceName = {service:String} AND SampleType = 'samples'
)
SELECT
    method,
    100 * sumIf(nanoseconds, version = {old:String}) / (SELECT sum(nanoseconds) FROM cpu WHERE version = {old:String}) AS old_percent,
    100 * sumIf(nanoseconds, version = {new:String}) / (SELECT sum(nanoseconds) FROM cpu WHERE version = {new:String}) AS new_percent
FROM cpu
ARRAY JOIN arrayDistinct(FunctionNames) AS method  -- A recursive method counts once.
WHERE method != ''
GROUP BY method
ORDER BY abs(new_percent - old_percent) DESC
LIMIT 20
