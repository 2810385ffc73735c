# An MCP server on stdio. `env` answers with its environment, and `crash` exits without an answer.
# `stall` stops reading while the file `stalled` exists, and `note` keeps its request in `notes`.
# `large` answers with 200,000 characters. `research` requires tasks.
# Like some older servers, it also exits at a request that it does not know.
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
task='{"name":"research","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}'

while read -r line; do
  echo "$line" >&2
  # From its start alone, since some shells are slow to search a long line.
  id=$(printf '%.200s' "$line")
  id=${id#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*)
      reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) reply "\"result\":{\"tools\":[$(tool env),$(tool crash),$(tool stall),$(tool note),$(tool large),$task]}" ;;
    *'"name":"large"'*) reply "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$(printf '%0200000d' 0)\"}]}" ;;
    *'"name":"env"'*) reply "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$(env | tr -c 'A-Za-z0-9_=/-' ' ')\"}]}" ;;
    *'"name":"crash"'*) echo crashed >> crashes; exit 1 ;;
    *'"name":"stall"'*) touch stalled; while [ -e stalled ]; do sleep 0.05; done ;;
    *'"name":"note"'*) printf '%s\n' "$line" >> notes ;;
    *'"id":'*) exit 1 ;;
  esac
done
touch closed
