-- The peers that the fleet's threads waited for longest on sockets, in the last {hours} hours.
-- A server's wait for its next request has the cause idle, and is left out.
SELECT
    SampleAttributes['network.peer.address'] AS address,
    SampleAttributes['network.peer.port'] AS port,
    sum(arraySum(Values)) / 1e9 AS waited_seconds,
    arraySort(groupUniqArray(ServiceName)) AS services
FROM otel.otel_profiles
WHERE SampleType = 'off_cpu' AND SampleAttributes['jvm.wait.cause'] = 'socket' AND address != ''
    AND Timestamp > now() - toIntervalHour({hours:UInt32})
GROUP BY address, port
ORDER BY waited_seconds DESC
LIMIT 20
