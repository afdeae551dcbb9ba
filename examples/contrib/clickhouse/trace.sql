-- The stacks of one {trace}, root first, in every service that it crossed: CPU time, waits and allocation.
SELECT
    ServiceName AS service,
    if(PeriodType = '', SampleType, PeriodType) AS profile,
    arrayStringConcat(arrayReverse(FunctionNames), ';') AS stack,
    sum(if(SampleType = 'samples', (length(TimestampsUnixNano) + arraySum(Values)) * Period, arraySum(Values))) AS value,
    if(profile = 'space', 'bytes', 'nanoseconds') AS unit
FROM otel.otel_profiles
WHERE TraceId = {trace:String} AND (SampleUnit != 'count' OR SampleType = 'samples')
GROUP BY service, profile, stack
ORDER BY service, profile, value DESC
