-- The methods and native functions that used the most CPU themselves, across the fleet, in the last {hours} hours.
-- A cpu row has timestamps in the timed layout and their number in the summed one, so this takes both.
SELECT
    if(FunctionNames[1] = '', MappingFileNames[1], FunctionNames[1]) AS method,
    sum((length(TimestampsUnixNano) + arraySum(Values)) * Period) / 1e9 AS cpu_seconds,
    arraySort(groupUniqArray(ServiceName)) AS services
FROM otel.otel_profiles
WHERE SampleType = 'samples' AND Timestamp > now() - toIntervalHour({hours:UInt32})
GROUP BY method
ORDER BY cpu_seconds DESC
LIMIT 20
