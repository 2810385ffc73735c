-- Sends one request over and over, and prints the result as JSON. Its argument is a file
-- with the body to POST; without one it sends GET.
function init(arguments)
  if arguments[1] then
    wrk.method = "POST"
    wrk.body = assert(io.open(arguments[1], "rb")):read("*a")
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"p50_us":%d,"p99_us":%d,"errors":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
