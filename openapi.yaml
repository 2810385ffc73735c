openapi: "3.1.0"
info:
  title: toolgate
  description: |-
    toolgate stands between an LLM agent and its tools. It gets a person's approval where that is asked for,
    validates a call's arguments against the tool's JSON Schema, and sends the call to the tool's executor.

    ## A first call

    1. An admin registers a tool: `PUT /v1/tools/{name}`.
    2. An agent posts its model's call: `POST /v1/calls`. This tool has `approval`, so the answer is 202, with the call's `id`.
    3. An approver decides, in the inbox or with `POST /v1/approvals/{id}`.
    4. The agent reads the result with `GET /v1/calls/{id}`, and hands its `content` to the model.

    The examples all use the tool of the first step, so register that first.

    ## Keys and roles

    Send a key as `Authorization: Bearer KEY`. Without a known key the answer is 401, and with one of another role 403.

    - `agent` makes calls, and reads its own.
    - `approver` reads and decides calls, and cannot make one.
    - `admin` does both, registers tools and reads the audit trail. It cannot approve a call of its own.

    No route issues keys. Whoever runs the gate makes them up, as with `openssl rand -hex 32`, and starts it with them in
    `TOOLGATE_AGENT_TOKEN`, `TOOLGATE_APPROVER_TOKEN` and `TOOLGATE_ADMIN_TOKEN`, or lists any number in the config file, each a
    `[keys.NAME]` with a `role` and a `token`. With single sign-on, an issuer's JWT can stand in for a key.
    A gate with no keys and no single sign-on serves loopback only, and lets anyone act in every role.

    ## Requests and answers

    A body is JSON, and needs `Content-Type: application/json`; with another type the answer is 415. An unknown field or
    query parameter is refused. Times are RFC 3339, and a name that ends in `_ms` counts milliseconds.

    - 200: the call has ended. That includes one that was rejected or failed, so look at `status`. `content` is always ready for the model,
      and `ErrorCode` lists what can go wrong.
    - 202: the call is held or running. Read it again with `?wait=30`, which answers the moment that it ends.
    - 4XX: an error of the calling program, as a `Problem` whose `detail` names the cause. Nothing was changed.

    ## What approval does

    A tool with `"approval": {}` holds each call as `pending_approval`, and sends nothing until a person has approved it.
    A tool without `approval` runs at once, unless a rule of the config file holds or denies the call.

    - An approved call is validated, with the approver's edit if there is one, and then runs.
    - A denied call is `rejected` with `APPROVAL_DENIED`, and the model reads the reason.
    - With no decision in 15 minutes, or in the tool's `approval.timeout_ms`, it is `rejected` with `APPROVAL_TIMEOUT`.

    An invalid call is held too, so that the approver can correct it. `Approval` has the fields that turn such calls away first,
    and that let harmless ones pass.

    ## Who runs a tool

    A tool's `executor` is your own HTTP service. The gate posts each call that has passed to its `url`, as the webhook
    `executor` describes, and the answer becomes the call's `output`.

    Without an executor, a call that passes ends as `cleared`, and the agent runs the tool itself with the call's `arguments`.
    It can claim the call first with `POST /v1/calls/{id}/start`, and record the outcome with `POST /v1/calls/{id}/result`.
  license:
    name: Apache-2.0
    identifier: Apache-2.0
  version: "0.1.0"
paths:
  /v1/validate:
    post:
      tags:
      - Validation
      summary: Validate a call
      description: "The verdict alone: nothing is stored or sent, and nobody is asked."
      operationId: validate_call
      parameters:
      - name: filter
        in: query
        description: A named filter that narrows the key's tools further.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/CallRequest"
            examples:
              example:
                summary: Arguments that pass
                value:
                  name: create_file
                  arguments:
                    path: hi.txt
                    content: Hello
        required: true
      responses:
        "200":
          description: The verdict, valid or not
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verdict"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  /v1/schemas/validate:
    post:
      tags:
      - Validation
      summary: Validate any JSON against any schema
      operationId: validate_instance
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/InstanceRequest"
            examples:
              example:
                summary: A value that passes
                value:
                  schema:
                    type: integer
                    minimum: 1
                  instance: 5
        required: true
      responses:
        "200":
          description: The verdict, valid or not
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verdict"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  /v1/calls:
    get:
      tags:
      - Calls
      summary: Read the audit trail
      description: "Newest first: who asked and for whom, the arguments as sent and as run, the rules that applied, who decided and why, attempts and times."
      operationId: list_calls
      parameters:
      - name: name
        in: query
        description: The tool.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: agent
        in: query
        description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: status
        in: query
        description: Only calls that have this status now.
        required: false
        schema:
          type: string
          description: Where a call stands.
          enum:
          - pending_approval
          - running
          - succeeded
          - cleared
          - rejected
          - failed
          - unknown
        allowEmptyValue: true
      - name: user
        in: query
        description: The `user` of the context.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: session
        in: query
        description: The `session` of the context.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: code
        in: query
        description: Only calls that ended with this `error.code`.
        required: false
        schema:
          type: string
          description: |-
            Why a call did not succeed.

            - `UNKNOWN_TOOL`: no tool has the name, or this key may not call it.
            - `ARGUMENTS_PARSE_ERROR`, `VALIDATION_ERROR`: the arguments are not sound JSON, or break the tool's schema.
            - `POLICY_DENIED`, `APPROVAL_DENIED`: a rule, or a person, said no.
            - `APPROVAL_TIMEOUT`, `CANCELLED`: it expired, or was taken back, while it waited.
            - `UNFINISHED_TURN`: the model's turn did not end normally.
            - `CIRCUIT_OPEN`, `RATE_LIMITED`: the executor keeps failing, or a limit is reached.
            - `EXECUTION_FAILURE`, `OUTPUT_INVALID`: the tool failed or could not be reached, or its output was refused.
            - `OUTCOME_UNKNOWN`: no result came, so it may have run.
          enum:
          - UNKNOWN_TOOL
          - ARGUMENTS_PARSE_ERROR
          - VALIDATION_ERROR
          - POLICY_DENIED
          - APPROVAL_DENIED
          - APPROVAL_TIMEOUT
          - CANCELLED
          - UNFINISHED_TURN
          - CIRCUIT_OPEN
          - RATE_LIMITED
          - EXECUTION_FAILURE
          - OUTPUT_INVALID
          - OUTCOME_UNKNOWN
        allowEmptyValue: true
      - name: rule
        in: query
        description: A rule that applied, enforced or observed.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: q
        in: query
        description: >-
          Words, each of which is in the call's id, tool, agent, context or arguments.
          The case of ASCII letters is ignored.
        required: false
        schema:
          type: string
          maxLength: 100
        allowEmptyValue: true
      - name: since
        in: query
        description: Calls made at this time or later.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: until
        in: query
        description: Calls made before this time.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
          pattern: ^([0-9]{1,18}\.call_[0-9a-f]{32})?$
        allowEmptyValue: true
      - name: limit
        in: query
        description: 100 unless given. A page of large calls ends earlier.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CallPage"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
    post:
      tags:
      - Calls
      summary: Make a call
      description: |-
        Resolves, parses, approves, validates and dispatches it. Whatever the model should read is 200,
        failures included.
      operationId: create_call
      parameters:
      - name: wait
        in: query
        description: "Seconds to wait for the end, a person included. Without it: for the executor, not for a person."
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        allowEmptyValue: true
      - name: withdraw_after
        in: query
        description: >-
          Cancels a held call once its agent has neither read it nor waited for it for
          this many seconds.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0.5
        allowEmptyValue: true
      - name: filter
        in: query
        description: A named filter that narrows the key's tools further.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: Toolgate-Context
        in: header
        description: "Who the call is for, form-encoded: `user=u_17&session=s9`. At most 32 entries and 4 KiB."
        required: false
        schema:
          type: string
          pattern: ^([^&=]+=[^&]*(&[^&=]+=[^&]*)*)?$
      - name: Idempotency-Key
        in: header
        description: A repeat under this key joins the same call.
        required: false
        schema:
          type: string
          pattern: ^[!-~]([ -~]{0,253}[!-~])?$
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewCall"
            examples:
              example:
                summary: A call on behalf of an end user
                value:
                  name: create_file
                  arguments:
                    path: hi.txt
                    content: Hello
                  context:
                    user: u_17
                    session: s9
        required: true
      responses:
        "200":
          description: The call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        "202":
          description: The call is held or running; `Location` is where to ask
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  "/v1/calls/{id}":
    get:
      tags:
      - Calls
      summary: Read a call
      description: >-
        An agent sees its own calls. Admins see all, and approvers those of their
        filter and groups, with their history.
      operationId: get_call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a call, as `POST /v1/calls` answers it.
        example: CALL_ID
      - name: wait
        in: query
        description: Seconds to wait for the end. The answer comes the moment that it is reached.
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        allowEmptyValue: true
      responses:
        "200":
          description: The call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        "202":
          description: The call is held or running
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - approver
      - key:
        - admin
  "/v1/calls/{id}/cancel":
    post:
      tags:
      - Calls
      summary: Cancel a held call
      operationId: cancel_call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: >-
          The `id` of a call that is `pending_approval`, as `POST /v1/calls` answers it
          or `GET /v1/approvals` lists it.
        example: HELD_CALL_ID
      responses:
        "200":
          description: The cancelled call
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  "/v1/calls/{id}/resolve":
    post:
      tags:
      - Calls
      summary: Settle an unknown call
      description: >-
        For an admin who has found out from the executor whether the call ran. Nothing
        is sent.
      operationId: resolve_call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a call that is `unknown`, from `unknown.latest` of `GET /v1/status`.
        example: UNKNOWN_CALL_ID
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ResolveRequest"
            examples:
              example:
                summary: It did take effect
                value:
                  status: succeeded
                  reason: The file is there.
        required: true
      responses:
        "200":
          description: The settled call
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  "/v1/calls/{id}/start":
    post:
      tags:
      - Calls
      summary: Start a cleared call
      description: >-
        For the agent that made it, just before it runs the tool. Only one start
        succeeds.
      operationId: start_call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: >-
          The `id` of a call that is `cleared`, as one to a tool without an executor is
          after `POST /v1/approvals/{id}`.
        example: CLEARED_CALL_ID
      - name: Idempotency-Key
        in: header
        description: A repeat under this key succeeds too, while the call is running.
        required: false
        schema:
          type: string
          pattern: ^[!-~]([ -~]{0,253}[!-~])?$
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: "#/components/schemas/StartRequest"
              - type: "null"
            examples:
              example:
                summary: With a minute for the result
                value:
                  timeout_ms: 60000
      responses:
        "202":
          description: The running call, with its final arguments
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  "/v1/calls/{id}/result":
    post:
      tags:
      - Calls
      summary: Report a call's result
      description: |-
        For the agent that started the call, or for an executor, with the envelope's `callback.token` as its key.
        The same result again is 200, and another is 409.
      operationId: report_result
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: >-
          The `id` of a call that is `running`, after `POST /v1/calls/{id}/start` or an
          executor's 202.
        example: STARTED_CALL_ID
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ResultRequest"
            examples:
              example:
                summary: The tool has run
                value:
                  status: succeeded
                  output:
                    bytes: 5
        required: true
      responses:
        "200":
          description: The ended call
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
      - key:
        - callback
  /v1/batches:
    post:
      tags:
      - Batches
      summary: Run a model's turn
      description: >-
        The body is the assistant message as the SDK gave it, or the whole response
        around it.
      operationId: create_batch
      parameters:
      - name: format
        in: query
        description: The provider whose shapes the turn and `messages` have.
        required: false
        schema:
          type: string
          description: Whose wire shapes a request and its answer use.
          enum:
          - native
          - openai
          - openai-responses
          - anthropic
          - gemini
          - ollama
          - mcp
          - bedrock
        allowEmptyValue: true
      - name: wait
        in: query
        description: "Seconds to wait for the end, people included. Without it: for executors, not for people."
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        allowEmptyValue: true
      - name: withdraw_after
        in: query
        description: >-
          Cancels a held call once its agent has neither read it nor waited for it for
          this many seconds.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0.5
        allowEmptyValue: true
      - name: filter
        in: query
        description: A named filter that narrows the key's tools further.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: Toolgate-Context
        in: header
        description: "Who the call is for, form-encoded: `user=u_17&session=s9`. At most 32 entries and 4 KiB."
        required: false
        schema:
          type: string
          pattern: ^([^&=]+=[^&]*(&[^&=]+=[^&]*)*)?$
      - name: Idempotency-Key
        in: header
        description: A repeat under this key joins the same batch.
        required: false
        schema:
          type: string
          pattern: ^[!-~]([ -~]{0,253}[!-~])?$
      requestBody:
        content:
          application/json:
            schema:
              type: object
            examples:
              example:
                summary: A turn in the `native` format
                value:
                  calls:
                  - name: create_file
                    arguments:
                      path: hi.txt
                      content: Hello
        required: true
      responses:
        "200":
          description: Every call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        "202":
          description: Some calls are held or running; `Location` is where to ask
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  "/v1/batches/{id}":
    get:
      tags:
      - Batches
      summary: Read a batch
      operationId: get_batch
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a batch, as `POST /v1/batches` answers it.
        example: BATCH_ID
      - name: wait
        in: query
        description: Seconds to wait for the end. The answer comes the moment that it is reached.
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        allowEmptyValue: true
      responses:
        "200":
          description: Every call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        "202":
          description: Some calls are held or running
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - approver
      - key:
        - admin
  "/v1/batches/{id}/cancel":
    post:
      tags:
      - Batches
      summary: Cancel a batch's unsent calls
      description: >-
        All that are held or wait for their turn, at once. Those that have been sent or
        cleared go on.
      operationId: cancel_batch
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a batch, as `POST /v1/batches` answers it.
        example: BATCH_ID
      responses:
        "200":
          description: Every call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        "202":
          description: Some calls are still running
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Batch"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  /v1/approvals:
    get:
      tags:
      - Approvals
      summary: List held or decided calls
      description: >-
        An approver sees a call only if its key's filter passes the tool, and it is in
        one of the groups that the call's needs name, if they name any.
      operationId: list_approvals
      parameters:
      - name: decided
        in: query
        description: Lists the decided calls, latest first, rather than the held ones, oldest first.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
          pattern: ^([0-9]{1,18}\.call_[0-9a-f]{32})?$
        allowEmptyValue: true
      - name: limit
        in: query
        description: 100 unless given. A page of large calls ends earlier.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalPage"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  "/v1/approvals/{id}":
    get:
      tags:
      - Approvals
      summary: Read a call as an approver sees it
      operationId: get_approval
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a call, as `POST /v1/calls` answers it.
        example: CALL_ID
      responses:
        "200":
          description: The call, held or not
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApprovalItem"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
    post:
      tags:
      - Approvals
      summary: Approve or deny a held call
      description: >-
        An approval counts toward every need that its key qualifies for. One denial
        ends the call. A call that is no longer held answers 409.
      operationId: decide_call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: >-
          The `id` of a call that is `pending_approval`, as `POST /v1/calls` answers it
          or `GET /v1/approvals` lists it.
        example: HELD_CALL_ID
      - name: wait
        in: query
        description: Seconds to wait for the end. The answer comes the moment that it is reached.
        required: false
        schema:
          type: number
          format: double
          maximum: 300
          minimum: 0
        allowEmptyValue: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/DecisionRequest"
            examples:
              approve:
                summary: Approve
                value:
                  decision: approve
              edit:
                summary: Approve other arguments
                value:
                  decision: approve
                  arguments:
                    path: notes/hi.txt
                    content: Hello
              deny:
                summary: Deny
                value:
                  decision: deny
                  reason: Don't write outside notes/.
        required: true
      responses:
        "200":
          description: The call has ended
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        "202":
          description: The call is running, or is still held for other approvals
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Call"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  "/v1/approvals/{id}/validate":
    post:
      tags:
      - Approvals
      summary: Try an edit
      description: >-
        The verdict of the schema and the rules on other arguments for a call, without
        deciding it.
      operationId: validate_edit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: >-
          The `id` of a call that is `pending_approval`, as `POST /v1/calls` answers it
          or `GET /v1/approvals` lists it.
        example: HELD_CALL_ID
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EditRequest"
            examples:
              example:
                summary: Another path
                value:
                  arguments:
                    path: notes/hi.txt
                    content: Hello
        required: true
      responses:
        "200":
          description: The verdict, valid or not
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verdict"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  /v1/inbox:
    get:
      tags:
      - Approvals
      summary: Poll for held or decided calls
      description: Each call in brief and without a verdict, so that asking every second is cheap.
      operationId: poll_inbox
      parameters:
      - name: decided
        in: query
        description: Lists the decided calls, latest first, rather than the held ones, oldest first.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      - name: history
        in: query
        description: >-
          Like `decided`, with the calls that expired or were cancelled while they were
          held.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      - name: name
        in: query
        description: The tool.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: agent
        in: query
        description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: user
        in: query
        description: The `user` of the context.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: rule
        in: query
        description: A rule that applied, enforced or observed.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: q
        in: query
        description: >-
          Words, each of which is in the call's id, tool, agent, context or arguments.
          The case of ASCII letters is ignored.
        required: false
        schema:
          type: string
          maxLength: 100
        allowEmptyValue: true
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
          pattern: ^([0-9]{1,18}\.call_[0-9a-f]{32})?$
        allowEmptyValue: true
      - name: watch
        in: query
        description: The id of a call whose changes `watched` reports.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Inbox"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  "/v1/approvals/{id}/related":
    get:
      tags:
      - Approvals
      summary: Find the calls that resemble one
      description: >-
        For a warning before a repeat is approved. It looks at the agent's latest 200
        calls to the tool for that user.
      operationId: list_related
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a call, as `POST /v1/calls` answers it.
        example: CALL_ID
      responses:
        "200":
          description: Those that this key may see
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RelatedCalls"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  /v1/grants:
    get:
      tags:
      - Approvals
      summary: List the grants
      description: >-
        Those that have not expired, newest first. An approver sees a grant if it could
        see the call that made it.
      operationId: list_grants
      parameters:
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
          pattern: ^(grant_[0-9a-f]{32})?$
        allowEmptyValue: true
      - name: limit
        in: query
        description: 100 unless given.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GrantPage"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  "/v1/grants/{id}":
    delete:
      tags:
      - Approvals
      summary: End a grant
      description: No call is released with it afterwards, not even one that is queued.
      operationId: end_grant
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        description: The `id` of a grant, from `GET /v1/grants`.
        example: GRANT_ID
      responses:
        "204":
          description: Ended
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - approver
      - key:
        - admin
  /v1/stats:
    get:
      tags:
      - Calls
      summary: Count calls over time
      description: >-
        Calls by when they were made and their present status, and how long decisions
        took. Purged calls are not counted.
      operationId: get_stats
      parameters:
      - name: since
        in: query
        description: The start of the period; a day before `until` unless given.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: until
        in: query
        description: The end of the period, which is not part of it; now unless given.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: buckets
        in: query
        description: How many equal parts to divide it into; 24 unless given.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 200
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: The figures
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Stats"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/stats/mistakes:
    get:
      tags:
      - Tools
      summary: See what models get wrong
      description: >-
        For each tool, how many of the newest calls were invalid or repaired, at which
        argument and keyword, with examples.
      operationId: get_mistakes
      parameters:
      - name: name
        in: query
        description: Only this tool's calls.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: since
        in: query
        description: Only calls made at this time or later.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: limit
        in: query
        description: How many of the newest calls to look at; 20,000 unless given.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000000
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: The mistakes, and which calls were looked at
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Mistakes"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/rules:
    get:
      tags:
      - Rules
      summary: List the rules in force
      description: Enforced and observed. A tool's own `approval` is part of the tool.
      operationId: list_rules
      parameters:
      - name: name
        in: query
        description: Only the rules whose `tools` match this tool's name.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      responses:
        "200":
          description: The rules
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RuleList"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/rules/impact:
    post:
      tags:
      - Rules
      summary: Try rules on the recorded calls
      description: >-
        The rules in force play no part, and an observed rule counts as enforced.
        Nothing is changed or sent.
      operationId: rule_impact
      parameters:
      - name: since
        in: query
        description: Only calls made at this time or later.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: limit
        in: query
        description: How many of the newest calls to look at; 10,000 unless given.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 100000
          minimum: 1
        allowEmptyValue: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RuleImpactRequest"
            examples:
              example:
                summary: Which past calls would this rule have denied?
                value:
                  rules:
                    no_scripts:
                      tools:
                      - create_file
                      when: arguments.path.endsWith('.sh')
                      then: deny
        required: true
      responses:
        "200":
          description: What they would do
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RuleImpact"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/tools:
    get:
      tags:
      - Tools
      summary: List the tools that this key may call
      operationId: list_tools
      parameters:
      - name: format
        in: query
        description: The provider whose SDK the list is for.
        required: false
        schema:
          type: string
          description: Whose wire shapes a request and its answer use.
          enum:
          - native
          - openai
          - openai-responses
          - anthropic
          - gemini
          - ollama
          - mcp
          - bedrock
        allowEmptyValue: true
      - name: filter
        in: query
        description: A named filter that narrows the key's tools further.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      responses:
        "200":
          description: Tools, or with `format` what that provider's SDK takes as `tools`
          content:
            application/json:
              schema:
                type: object
                required:
                - tools
                properties:
                  tools:
                    type: array
                    items: {}
                    description: Each a `Tool`, or in the shape of `format`.
                  unreadable:
                    type: array
                    items:
                      $ref: "#/components/schemas/UnreadableTool"
                    description: "For an admin, without `format`: the stored tools that are set aside. Absent if there are none."
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - approver
      - key:
        - admin
    post:
      tags:
      - Tools
      summary: Register many tools
      description: >-
        All of them, or none. In a provider's format, a tool of a namespace whose own
        name is taken becomes `NAMESPACE.NAME`.
      operationId: import_tools
      parameters:
      - name: format
        in: query
        description: The provider whose shape the definitions have.
        required: false
        schema:
          type: string
          description: Whose wire shapes a request and its answer use.
          enum:
          - native
          - openai
          - openai-responses
          - anthropic
          - gemini
          - ollama
          - mcp
          - bedrock
        allowEmptyValue: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ImportRequest"
            examples:
              example:
                summary: Two tools that both need approval
                value:
                  tools:
                  - name: empty_trash
                  - name: restart_server
                  defaults:
                    approval: {}
        required: true
      responses:
        "200":
          description: The registered tools
          content:
            application/json:
              schema:
                type: object
                required:
                - tools
                properties:
                  tools:
                    type: array
                    items:
                      description: >-
                        A tool. Only admins are shown its `executor`, since an agent could call that
                        directly.
                      type: object
                      required:
                      - name
                      - version
                      - source
                      properties:
                        name:
                          type: string
                          description: What a call gives as its `name`.
                        version:
                          type: integer
                          format: int64
                          description: Rises with each change of the definition.
                        source:
                          type: string
                          description: "`api`; or `file` or `upstream`, for a tool that these routes cannot change."
                        warnings:
                          type:
                          - array
                          - "null"
                          items:
                            $ref: "#/components/schemas/Warning"
                          description: What was rewritten in its schemas, or looks wrong. Lists leave it out.
                        description:
                          type: string
                          description: What models and approvers are told of the tool.
                          default: ""
                        namespace:
                          type:
                          - string
                          - "null"
                          description: >-
                            The Responses namespace or Anthropic toolset whose calls find this tool; `*`
                            for any.
                          default: null
                        parameters:
                          default: null
                          $ref: "#/components/schemas/Json"
                          description: The JSON Schema of the arguments.
                        output_schema:
                          default: null
                          $ref: "#/components/schemas/Json"
                          description: The JSON Schema of the executor's reply.
                        executor:
                          oneOf:
                          - $ref: "#/components/schemas/Executor"
                          - type: "null"
                          default: null
                          description: Without one, a call that passes ends as `cleared` and the agent runs the tool.
                        approval:
                          oneOf:
                          - $ref: "#/components/schemas/Approval"
                          - type: "null"
                          default: null
                          description: >-
                            Holds each call until a person approves it; `{}` is enough. Without it, only a
                            rule asks for a person.
                        breaker:
                          $ref: "#/components/schemas/BreakerSettings"
                          description: Rejects calls as `CIRCUIT_OPEN` while the executor keeps failing.
                          default:
                            failures: 3
                            cooldown_ms: 30000
                        rate_limit:
                          oneOf:
                          - $ref: "#/components/schemas/RateLimit"
                          - type: "null"
                          default: null
                          description: Further calls to its executor are `RATE_LIMITED`.
                        max_in_flight:
                          type:
                          - integer
                          - "null"
                          format: int64
                          description: Further calls wait for a free place, as long as the executor's `timeout_ms`.
                          default: null
                          minimum: 1
                          maximum: 4294967295
                        idempotent:
                          type: boolean
                          description: >-
                            Whether a call may be sent again after a failure. If not given, true for GET
                            and HEAD.
                          default: false
                        record_once:
                          type: boolean
                          description: |-
                            For an `idempotent` tool: whether a call is stored only with its result, and not before it is sent.
                            That is faster, but a crash or a failing database can leave a call unrecorded.
                          default: false
                        sequential:
                          type: boolean
                          description: Whether a batch that holds this tool runs its calls one by one.
                          default: false
                        repair:
                          type: boolean
                          description: Whether repairs are applied rather than suggested.
                          default: false
                        formats:
                          type: boolean
                          description: Whether `format` is checked.
                          default: true
                        unknown_arguments:
                          $ref: "#/components/schemas/UnknownArguments"
                          description: "`reject` refuses top-level keys that an open schema does not name."
                          default: allow
                    description: As they are now in force.
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  "/v1/tools/{name}":
    get:
      tags:
      - Tools
      summary: Read a tool
      operationId: get_tool
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      responses:
        "200":
          description: The tool
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tool"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - approver
      - key:
        - admin
    put:
      tags:
      - Tools
      summary: Register or replace a tool
      description: A changed definition gets the next version, and is in force when this answers.
      operationId: put_tool
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ToolDefinition"
            examples:
              own:
                summary: A tool that needs approval, and that the agent runs itself
                value:
                  description: Create a file
                  parameters:
                    type: object
                    required:
                    - path
                    - content
                    properties:
                      path:
                        type: string
                      content:
                        type: string
                  approval: {}
              executor:
                summary: The same tool, run by an executor
                value:
                  description: Create a file
                  parameters:
                    type: object
                    required:
                    - path
                    - content
                    properties:
                      path:
                        type: string
                      content:
                        type: string
                  approval: {}
                  executor:
                    url: EXECUTOR_URL
        required: true
      responses:
        "200":
          description: Replaced
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tool"
        "201":
          description: Registered
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tool"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
    delete:
      tags:
      - Tools
      summary: Delete a tool
      description: Its held calls end as `UNKNOWN_TOOL` if they are approved.
      operationId: delete_tool
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      responses:
        "204":
          description: Deleted
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  "/v1/tools/{name}/breaker":
    get:
      tags:
      - Tools
      summary: Read a tool's circuit breaker
      description: Each replica has its own.
      operationId: get_breaker
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      responses:
        "200":
          description: The breaker
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BreakerReport"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
    delete:
      tags:
      - Tools
      summary: Close a tool's circuit breaker
      operationId: reset_breaker
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      responses:
        "200":
          description: The closed breaker
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/BreakerReport"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  "/v1/tools/{name}/impact":
    post:
      tags:
      - Tools
      summary: Try a schema on a tool's recorded calls
      description: >-
        The tool's own `repair`, `formats` and `unknown_arguments` apply. Nothing is
        changed or sent.
      operationId: tool_impact
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots."
        example: create_file
      - name: since
        in: query
        description: Only calls made at this time or later.
        required: false
        schema:
          type: string
          format: date-time
        allowEmptyValue: true
      - name: limit
        in: query
        description: How many of the newest calls to look at; 10,000 unless given.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000000
          minimum: 1
        allowEmptyValue: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ImpactRequest"
            examples:
              example:
                summary: Would a stricter schema have refused past calls?
                value:
                  parameters:
                    type: object
                    properties:
                      path:
                        type: string
                        pattern: ^notes/
        required: true
      responses:
        "200":
          description: What would change
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Impact"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/changes:
    get:
      tags:
      - Tools
      summary: Read the changes to tools
      description: "Newest first: every registration, replacement, deletion, accepted change of an MCP server, reset of a breaker, and reload."
      operationId: list_changes
      parameters:
      - name: name
        in: query
        description: The tool.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
          pattern: ^(change_[0-9a-f]{32})?$
        allowEmptyValue: true
      - name: limit
        in: query
        description: 100 unless given. A page of large definitions ends earlier.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 1000
          minimum: 1
        allowEmptyValue: true
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangePage"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/reload:
    post:
      tags:
      - Service
      summary: Reload the configuration
      description: >-
        This replica reads its config file, tool files, API documents and secret files
        again, and puts all of it in force or none.
      operationId: reload
      responses:
        "200":
          description: It is in force
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reloaded"
        "422":
          description: "`INVALID_CONFIGURATION`, with `faults`. Nothing has changed."
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /mcp:
    post:
      tags:
      - MCP
      summary: The same tools as an MCP server
      description: >-
        Streamable HTTP, with or without the handshake. Tools that the agent runs
        itself are left out.
      operationId: serve_mcp
      parameters:
      - name: wait
        in: query
        description: >-
          Seconds that a call waits for its end, in place of `mcp.wait_ms`. A client that
          accepts an event stream is then answered with one.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        allowEmptyValue: true
      - name: withdraw_after
        in: query
        description: >-
          Cancels a held call once its agent has neither read it nor waited for it for
          this many seconds.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0.5
        allowEmptyValue: true
      - name: filter
        in: query
        description: A named filter that narrows the key's tools further.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: Toolgate-Context
        in: header
        description: "Who the call is for, form-encoded: `user=u_17&session=s9`. At most 32 entries and 4 KiB."
        required: false
        schema:
          type: string
          pattern: ^([^&=]+=[^&]*(&[^&=]+=[^&]*)*)?$
      requestBody:
        content:
          application/json:
            schema:
              type: object
            examples:
              example:
                summary: List the tools
                value:
                  jsonrpc: "2.0"
                  id: 1
                  method: tools/list
        required: true
      responses:
        "200":
          description: A JSON-RPC response; with `wait`, a stream that ends with one
          content:
            application/json:
              schema:
                type: object
            text/event-stream:
              schema:
                type: string
        "202":
          description: A notification was taken
        "400":
          description: A JSON-RPC error, or a problem outside the message
          content:
            application/json:
              schema:
                type: object
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: >-
            A JSON-RPC error for a method that the stateless version lacks, or an unknown
            filter
          content:
            application/json:
              schema:
                type: object
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - agent
      - key:
        - admin
  /.well-known/oauth-protected-resource/mcp:
    get:
      tags:
      - MCP
      summary: Where MCP clients sign in
      description: Protected resource metadata (RFC 9728). 404 without the setting `oidc.audience`.
      operationId: mcp_metadata
      responses:
        "200":
          description: The metadata of `/mcp`
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ResourceMetadata"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - {}
  /v1/upstreams:
    get:
      tags:
      - MCP
      summary: List the MCP servers behind the gate
      operationId: list_upstreams
      responses:
        "200":
          description: Each server, with the changes that wait to be accepted
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/UpstreamList"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  "/v1/upstreams/{name}/accept":
    post:
      tags:
      - MCP
      summary: Accept changes to an MCP server's tools
      description: All of them, or none. They are in force when this answers.
      operationId: accept_changes
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9_.-]{1,128}$
        description: The `name` of an MCP server, from `GET /v1/upstreams`.
        example: UPSTREAM
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Acceptance"
            examples:
              example:
                summary: One change
                value:
                  changes:
                  - CHANGE_ID
        required: true
      responses:
        "200":
          description: The server, with the changes that are left
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Upstream"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /healthz:
    get:
      tags:
      - Service
      summary: Whether the process is alive
      operationId: health
      responses:
        "200":
          description: Alive
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - {}
  /readyz:
    get:
      tags:
      - Service
      summary: Whether calls can be taken
      description: >-
        503 while the database does not answer or holds a commit, while a SQLite file
        is corrupt or its disk is full, and during shutdown.
      operationId: readiness
      responses:
        "200":
          description: Ready
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - {}
  /metrics:
    get:
      tags:
      - Service
      summary: Prometheus metrics
      description: For an admin, or for anyone with the setting `http.open_metrics`.
      operationId: metrics
      responses:
        "200":
          description: The text exposition
          content:
            text/plain:
              schema:
                type: string
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /v1/status:
    get:
      tags:
      - Service
      summary: Read the gate's status
      description: >-
        The database, breakers, upstreams, the backlog and unknown calls. It answers
        200 while the database is down, with what it knows.
      operationId: get_status
      responses:
        "200":
          description: The status, good or bad
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GateStatus"
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - key:
        - admin
  /openapi.yaml:
    get:
      tags:
      - Service
      summary: This document
      operationId: openapi_yaml
      responses:
        "200":
          description: OpenAPI 3.1
          content:
            application/yaml: {}
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - {}
  /openapi.json:
    get:
      tags:
      - Service
      summary: This document, as JSON
      operationId: openapi_json
      responses:
        "200":
          description: OpenAPI 3.1
          content:
            application/json:
              schema:
                type: object
        4XX:
          $ref: "#/components/responses/Problem"
        "503":
          $ref: "#/components/responses/Unavailable"
      security:
      - {}
components:
  schemas:
    Acceptance:
      type: object
      required:
      - changes
      properties:
        changes:
          type: array
          items:
            type: string
          description: The `id` of each change.
      additionalProperties: false
    Approval:
      type: object
      properties:
        required:
          type:
          - boolean
          - "null"
          description: False switches the approval off.
          default: true
        unless:
          default: null
          $ref: "#/components/schemas/Json"
          description: "A JSON Schema: arguments that match it, with every property that it names, need no person."
        precheck:
          type:
          - boolean
          - "null"
          description: Whether invalid calls are rejected before anyone is asked.
          default: false
        timeout_ms:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            How long a call is held. Without a decision by then, it is rejected as
            `APPROVAL_TIMEOUT`.
          default: 900000
          minimum: 1
          maximum: 4294967295
      additionalProperties: false
    ApprovalItem:
      description: A call. The fields from `agent` on are given to approvers and admins.
      type: object
      required:
      - id
      - name
      - status
      - ok
      - content
      properties:
        id:
          type: string
          description: Starts with `call_`. An executor gets it as `webhook-id` and `Idempotency-Key`.
        name:
          type: string
          description: The tool.
        status:
          $ref: "#/components/schemas/Status"
          description: "`pending_approval` and `running` have not ended. `cleared` is for the agent to run, `rejected` was never sent, and `unknown` may have run."
        ok:
          type: boolean
          description: Whether it is `succeeded` or `cleared`.
        content:
          type: string
          description: Ready to hand to the model.
        output:
          $ref: "#/components/schemas/Json"
          description: What the tool returned, whole. Only a success has it.
        error:
          oneOf:
          - $ref: "#/components/schemas/CallError"
          - type: "null"
          description: Why it is `rejected`, `failed` or `unknown`.
        repairs:
          type: array
          items:
            $ref: "#/components/schemas/Repair"
          description: What the gate changed in the arguments. Absent if nothing.
        arguments:
          $ref: "#/components/schemas/Json"
          description: >-
            The final arguments. Its agent gets them if the call is cleared, repaired or
            edited.
        edit_note:
          type:
          - string
          - "null"
          description: "If an approver changed the arguments: a line that tells the model so. `content` ends with it."
        context:
          oneOf:
          - $ref: "#/components/schemas/Context"
          - type: "null"
          description: Who the call is for, if its agent said so.
        expires_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When a held call is rejected.
        decision:
          oneOf:
          - $ref: "#/components/schemas/Decision"
          - type: "null"
          description: Absent unless a person approved or denied it.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for each `ISSUER#SUBJECT` in this call.
        rules:
          type: array
          items:
            type: string
          description: The enforced rules that have applied to it.
        observed_rules:
          type: array
          items:
            type: string
          description: The observed rules that would have.
        rule_errors:
          type: array
          items:
            $ref: "#/components/schemas/RuleError"
          description: Those of either kind that applied because they could not be evaluated.
        needs:
          type: array
          items:
            $ref: "#/components/schemas/Need"
          description: "The approvals that it must have: one entry for each rule that holds it, and for its tool's `approval`."
        approvals:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/Vote"
          description: Those given since its last edit.
        revision:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            Starts at 0. Once an edit or a new need has raised it, an approval must carry
            it.
          minimum: 0
          maximum: 4294967295
        edited_by:
          type:
          - string
          - "null"
          description: Who last changed the arguments.
        agent:
          type:
          - string
          - "null"
          description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        sent_arguments:
          $ref: "#/components/schemas/Json"
          description: "`arguments` as it arrived; as a string, if it is not sound JSON."
        sent_arguments_bytes:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            Their size, if a limit refused the call and `sent_arguments` is only their
            first 4 KiB.
        tool:
          oneOf:
          - $ref: "#/components/schemas/OwnTool"
          - type: "null"
          description: The definition that its agent sent.
        tool_version:
          type:
          - integer
          - "null"
          format: int64
          description: Of the registered tool that judged it.
        batch_id:
          type:
          - string
          - "null"
          description: Absent for a call that was made alone.
        attempts:
          type:
          - integer
          - "null"
          format: int64
          description: How often it was sent.
        created_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When the gate received it.
        last_seen_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: "For a held call: when its agent last read it or waited for it."
        started_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When it was first sent, or its agent started it. Absent if neither.
        ended_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: Absent until it has ended.
        resolution:
          oneOf:
          - $ref: "#/components/schemas/Resolution"
          - type: "null"
          description: Present if an admin settled it while it was `unknown`.
        cancelled_by:
          type:
          - string
          - "null"
          description: "Who cancelled it: its agent or an admin."
        restored:
          type: boolean
          description: >-
            It was open in a backup that the database was restored from, so it may have run
            without a record.
        description:
          type:
          - string
          - "null"
          description: >-
            The tool's description, if it still exists. For an agent's own tool, the agent
            wrote it.
        past_tool:
          oneOf:
          - $ref: "#/components/schemas/PastTool"
          - type: "null"
          description: >-
            The version that judged the call, if the tool has changed since. Lists leave it
            out.
        validation:
          oneOf:
          - $ref: "#/components/schemas/Verdict"
          - type: "null"
          description: "For a held call: the verdict that it would get if it were approved now."
    ApprovalPage:
      type: object
      required:
      - calls
      properties:
        calls:
          type: array
          items:
            $ref: "#/components/schemas/ApprovalItem"
          description: Held calls, oldest first; or decided ones, latest first.
        next_cursor:
          type:
          - string
          - "null"
          description: Null on the last page.
    Backlog:
      type: object
      required:
      - held
      - queued
      - running
      - truncated
      - notifications
      properties:
        held:
          type: integer
          format: int64
          description: Calls that wait for approval.
        oldest_held_ms:
          type:
          - integer
          - "null"
          format: int64
          description: The time since the oldest held call was made.
          minimum: 0
        queued:
          type: integer
          format: int64
          description: Free to be sent, and waiting for their turn.
        running:
          type: integer
          format: int64
          description: With an executor, or waiting for their result to be reported.
        truncated:
          type: boolean
          description: Whether a count of calls has stopped at 100,000.
        notifications:
          type: object
          description: "By receiver: those that are not yet sent."
          additionalProperties:
            type: integer
            format: int64
          propertyNames:
            type: string
    Batch:
      type: object
      required:
      - id
      - done
      - calls
      - messages
      properties:
        id:
          type: string
          description: For `GET /v1/batches/{id}`.
        done:
          type: boolean
          description: Whether every call has ended. Until then, read the batch again with `wait`.
        calls:
          type: array
          items:
            $ref: "#/components/schemas/Call"
          description: In the order of the turn.
        messages:
          type: array
          items: {}
          description: To append to the conversation as they are. Empty until the batch is done.
        unhandled:
          type: array
          items:
            $ref: "#/components/schemas/Unhandled"
          description: >-
            What the program must see to itself. If there is any, the turn is not a final
            answer.
    BreakerReport:
      type: object
      required:
      - state
      - failures
      properties:
        state:
          $ref: "#/components/schemas/BreakerState"
          description: "`closed` lets calls through, `open` rejects them, and `half_open` lets one through as a probe."
        failures:
          type: integer
          format: int64
          description: Consecutive failures.
          minimum: 0
          maximum: 4294967295
        retry_after_ms:
          type:
          - integer
          - "null"
          format: int64
          description: "While it is open: the time until a probe is let through."
          minimum: 0
    BreakerSettings:
      type: object
      properties:
        failures:
          type:
          - integer
          - "null"
          format: int64
          description: Consecutive failures that open the breaker; 0 switches it off.
          default: 3
          minimum: 0
          maximum: 4294967295
        cooldown_ms:
          type:
          - integer
          - "null"
          format: int64
          description: How long it stays open. Then a single call is let through as a probe.
          default: 30000
          minimum: 0
          maximum: 4294967295
      additionalProperties: false
    BreakerState:
      type: string
      enum:
      - closed
      - open
      - half_open
    Call:
      description: A call. The fields from `agent` on are given to approvers and admins.
      type: object
      required:
      - id
      - name
      - status
      - ok
      - content
      properties:
        id:
          type: string
          description: Starts with `call_`. An executor gets it as `webhook-id` and `Idempotency-Key`.
        name:
          type: string
          description: The tool.
        status:
          $ref: "#/components/schemas/Status"
          description: "`pending_approval` and `running` have not ended. `cleared` is for the agent to run, `rejected` was never sent, and `unknown` may have run."
        ok:
          type: boolean
          description: Whether it is `succeeded` or `cleared`.
        content:
          type: string
          description: Ready to hand to the model.
        output:
          $ref: "#/components/schemas/Json"
          description: What the tool returned, whole. Only a success has it.
        error:
          oneOf:
          - $ref: "#/components/schemas/CallError"
          - type: "null"
          description: Why it is `rejected`, `failed` or `unknown`.
        repairs:
          type: array
          items:
            $ref: "#/components/schemas/Repair"
          description: What the gate changed in the arguments. Absent if nothing.
        arguments:
          $ref: "#/components/schemas/Json"
          description: >-
            The final arguments. Its agent gets them if the call is cleared, repaired or
            edited.
        edit_note:
          type:
          - string
          - "null"
          description: "If an approver changed the arguments: a line that tells the model so. `content` ends with it."
        context:
          oneOf:
          - $ref: "#/components/schemas/Context"
          - type: "null"
          description: Who the call is for, if its agent said so.
        expires_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When a held call is rejected.
        decision:
          oneOf:
          - $ref: "#/components/schemas/Decision"
          - type: "null"
          description: Absent unless a person approved or denied it.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for each `ISSUER#SUBJECT` in this call.
        rules:
          type: array
          items:
            type: string
          description: The enforced rules that have applied to it.
        observed_rules:
          type: array
          items:
            type: string
          description: The observed rules that would have.
        rule_errors:
          type: array
          items:
            $ref: "#/components/schemas/RuleError"
          description: Those of either kind that applied because they could not be evaluated.
        needs:
          type: array
          items:
            $ref: "#/components/schemas/Need"
          description: "The approvals that it must have: one entry for each rule that holds it, and for its tool's `approval`."
        approvals:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/Vote"
          description: Those given since its last edit.
        revision:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            Starts at 0. Once an edit or a new need has raised it, an approval must carry
            it.
          minimum: 0
          maximum: 4294967295
        edited_by:
          type:
          - string
          - "null"
          description: Who last changed the arguments.
        agent:
          type:
          - string
          - "null"
          description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        sent_arguments:
          $ref: "#/components/schemas/Json"
          description: "`arguments` as it arrived; as a string, if it is not sound JSON."
        sent_arguments_bytes:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            Their size, if a limit refused the call and `sent_arguments` is only their
            first 4 KiB.
        tool:
          oneOf:
          - $ref: "#/components/schemas/OwnTool"
          - type: "null"
          description: The definition that its agent sent.
        tool_version:
          type:
          - integer
          - "null"
          format: int64
          description: Of the registered tool that judged it.
        batch_id:
          type:
          - string
          - "null"
          description: Absent for a call that was made alone.
        attempts:
          type:
          - integer
          - "null"
          format: int64
          description: How often it was sent.
        created_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When the gate received it.
        last_seen_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: "For a held call: when its agent last read it or waited for it."
        started_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When it was first sent, or its agent started it. Absent if neither.
        ended_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: Absent until it has ended.
        resolution:
          oneOf:
          - $ref: "#/components/schemas/Resolution"
          - type: "null"
          description: Present if an admin settled it while it was `unknown`.
        cancelled_by:
          type:
          - string
          - "null"
          description: "Who cancelled it: its agent or an admin."
        restored:
          type: boolean
          description: >-
            It was open in a backup that the database was restored from, so it may have run
            without a record.
    CallError:
      type: object
      required:
      - code
      - retryable
      properties:
        code:
          $ref: "#/components/schemas/ErrorCode"
          description: Stable, for programs to act on.
        retryable:
          type: boolean
          description: Whether a new call, corrected or later, is safe and may succeed.
        message:
          type:
          - string
          - "null"
          description: The cause in words. Absent where the code or the issues say it all.
        issues:
          type: array
          items:
            $ref: "#/components/schemas/Issue"
          description: What is wrong, place by place. Absent if the error is not about a value.
        omitted_issues:
          oneOf:
          - $ref: "#/components/schemas/Omitted"
          - type: "null"
          description: The issues past the limit.
        suggested_arguments:
          $ref: "#/components/schemas/Json"
          description: A repair that would pass.
        hint:
          type:
          - string
          - "null"
          description: What to change, where the issues do not say.
        retry_after_ms:
          type:
          - integer
          - "null"
          format: int64
          description: How long to wait before a new call, if that is known.
          minimum: 0
        repeated:
          oneOf:
          - $ref: "#/components/schemas/Repeated"
          - type: "null"
          description: Present if the same caller has just had the same call rejected.
    CallPage:
      type: object
      required:
      - calls
      properties:
        calls:
          type: array
          items:
            $ref: "#/components/schemas/Call"
          description: Newest first.
        next_cursor:
          type:
          - string
          - "null"
          description: Null on the last page.
        stopped_early:
          type: boolean
          description: >-
            The search for `q` gave up before the page was full. `next_cursor` goes on with
            it.
    CallRequest:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          description: The tool, as the model named it.
        arguments:
          $ref: "#/components/schemas/Json"
          description: An object, or a string of JSON text. Absent, null or blank means `{}`.
      additionalProperties: false
    ChangeAction:
      type: string
      enum:
      - created
      - replaced
      - deleted
      - breaker_reset
      - reloaded
      - reload_refused
    ChangePage:
      type: object
      required:
      - changes
      properties:
        changes:
          type: array
          items:
            $ref: "#/components/schemas/ToolChange"
          description: Newest first.
        next_cursor:
          type:
          - string
          - "null"
          description: Null on the last page.
    Choice:
      type: string
      enum:
      - approve
      - deny
    Completion:
      type: string
      description: With `callback`, the executor may answer 202 and post the result later.
      enum:
      - reply
      - callback
    Context:
      type: object
      description: |-
        At most 32 entries and 4 KiB. `user` and `session` are searchable; other names are free.
        In a request, null means "not given".
      additionalProperties:
        type:
        - string
        - "null"
      propertyNames:
        type: string
    DatabaseKind:
      type: string
      enum:
      - sqlite
      - postgres
    DatabaseState:
      type: string
      enum:
      - ok
      - full
      - corrupt
      - down
    DatabaseStatus:
      type: object
      required:
      - kind
      - state
      properties:
        kind:
          $ref: "#/components/schemas/DatabaseKind"
          description: As the setting `database_url` chooses.
        state:
          $ref: "#/components/schemas/DatabaseState"
          description: Unless it is `ok`, `/readyz` answers 503.
        error:
          type:
          - string
          - "null"
          description: Why it is not `ok`.
    Decision:
      type: object
      required:
      - decision
      - by
      - at
      - edited
      properties:
        decision:
          $ref: "#/components/schemas/Choice"
          description: "`approve` only once every need was met."
        by:
          type: string
          description: Who denied it, or gave the last approval that it needed.
        at:
          $ref: "#/components/schemas/Timestamp"
          description: When `by` decided.
        reason:
          type:
          - string
          - "null"
          description: Null if none was given. The model reads that of a denial.
        edited:
          type: boolean
          description: Whether it approves arguments that an approver changed.
    DecisionRequest:
      type: object
      required:
      - decision
      properties:
        decision:
          $ref: "#/components/schemas/Choice"
          description: One denial ends the call. It runs once it has every approval that it needs.
        reason:
          type:
          - string
          - "null"
          description: The model reads the reason for a denial.
        arguments:
          $ref: "#/components/schemas/Json"
          description: >-
            Replaces the call's arguments, and discards its earlier approvals. If they are
            not valid, or a rule denies them, nothing changes.
        revision:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            The call's `revision`, as its approver saw it. An approval needs it once that
            is more than 0.
          minimum: 0
          maximum: 4294967295
        remember:
          type:
          - boolean
          - "null"
          description: Makes a grant for later calls of the same session, once this one is released.
      additionalProperties: false
    DecisionTimes:
      type: object
      description: Calls that expired or were cancelled have no decision, and are not counted.
      required:
      - count
      - truncated
      - median_ms
      - p90_ms
      - max_ms
      properties:
        count:
          type: integer
          description: How many decisions these figures are of.
          minimum: 0
        truncated:
          type: boolean
          description: Whether the period has more than these, which are its latest 10,000.
        median_ms:
          type: integer
          format: int64
          description: Half of them took no longer.
        p90_ms:
          type: integer
          format: int64
          description: Nine in ten took no longer.
        max_ms:
          type: integer
          format: int64
          description: The longest.
    Draft:
      type: string
      description: The draft of a schema that has no `$schema`.
      enum:
      - "4"
      - "6"
      - "7"
      - 2019-09
      - 2020-12
    EditRequest:
      type: object
      properties:
        arguments:
          $ref: "#/components/schemas/Json"
          description: >-
            An object, or a string of JSON text. Without it, the call's own arguments are
            judged.
      additionalProperties: false
    Effect:
      type: string
      enum:
      - hold
      - deny
    ErrorCode:
      type: string
      description: |-
        Why a call did not succeed.

        - `UNKNOWN_TOOL`: no tool has the name, or this key may not call it.
        - `ARGUMENTS_PARSE_ERROR`, `VALIDATION_ERROR`: the arguments are not sound JSON, or break the tool's schema.
        - `POLICY_DENIED`, `APPROVAL_DENIED`: a rule, or a person, said no.
        - `APPROVAL_TIMEOUT`, `CANCELLED`: it expired, or was taken back, while it waited.
        - `UNFINISHED_TURN`: the model's turn did not end normally.
        - `CIRCUIT_OPEN`, `RATE_LIMITED`: the executor keeps failing, or a limit is reached.
        - `EXECUTION_FAILURE`, `OUTPUT_INVALID`: the tool failed or could not be reached, or its output was refused.
        - `OUTCOME_UNKNOWN`: no result came, so it may have run.
      enum:
      - UNKNOWN_TOOL
      - ARGUMENTS_PARSE_ERROR
      - VALIDATION_ERROR
      - POLICY_DENIED
      - APPROVAL_DENIED
      - APPROVAL_TIMEOUT
      - CANCELLED
      - UNFINISHED_TURN
      - CIRCUIT_OPEN
      - RATE_LIMITED
      - EXECUTION_FAILURE
      - OUTPUT_INVALID
      - OUTCOME_UNKNOWN
    Executor:
      type: object
      required:
      - url
      properties:
        url:
          type: string
          description: >-
            Where a call that has passed is posted. The setting `executors.allow` limits
            its address.
        method:
          oneOf:
          - $ref: "#/components/schemas/Method"
          - type: "null"
          description: |-
            Makes it a plain REST call: `{name}` in `url` is filled from that argument, and the others are
            the JSON body of a POST, PUT or PATCH, or else the query.
        timeout_ms:
          type:
          - integer
          - "null"
          format: int64
          description: The deadline of a call, retries and the whole reply or callback included.
          minimum: 1
          maximum: 4294967295
        secret:
          oneOf:
          - $ref: "#/components/schemas/Secret"
          - type: "null"
          description: "`whsec_` and the signing key in base64."
        headers:
          type:
          - object
          - "null"
          description: Up to 100, added to each request.
          additionalProperties:
            $ref: "#/components/schemas/Secret"
          propertyNames:
            type: string
        body:
          description: "`envelope`, the default, posts the call's id, name, arguments and agent. `arguments` posts those alone."
          oneOf:
          - $ref: "#/components/schemas/WebhookBody"
          - type: "null"
        forward_context:
          type:
          - boolean
          - "null"
          description: Whether a call's context is also sent as the header `Toolgate-Context`.
        completion:
          description: "`reply` unless given. With `callback`, the executor may answer 202 and post the result later."
          oneOf:
          - $ref: "#/components/schemas/Completion"
          - type: "null"
      additionalProperties: false
    Finding:
      type: string
      enum:
      - succeeded
      - failed
    GateStatus:
      type: object
      description: Breakers and upstreams are this replica's. Counts are those of all replicas.
      required:
      - version
      - database
      - breakers
      - upstreams
      properties:
        version:
          type: string
          description: Of toolgate, such as `0.1.0`.
        database:
          $ref: "#/components/schemas/DatabaseStatus"
          description: Whether calls can be stored.
        breakers:
          type: array
          items:
            $ref: "#/components/schemas/TrippedBreaker"
          description: Those that are not closed.
        upstreams:
          type: array
          items:
            $ref: "#/components/schemas/UpstreamStatus"
          description: Every MCP server behind the gate.
        backlog:
          oneOf:
          - $ref: "#/components/schemas/Backlog"
          - type: "null"
          description: Null if the database cannot be read.
        unknown:
          oneOf:
          - $ref: "#/components/schemas/UnknownCalls"
          - type: "null"
          description: Null if the database cannot be read.
    Grant:
      type: object
      description: Meets one rule's need in later calls of the same agent, tool, user and session.
      required:
      - id
      - rule
      - agent
      - tool
      - session
      - by
      - call_id
      - created_at
      - expires_at
      - uses
      properties:
        id:
          type: string
          description: For `DELETE /v1/grants/{id}`.
        rule:
          type: string
          description: The rule whose need it meets.
        agent:
          type: string
          description: "Whose calls it covers: the name of a key, or `ISSUER#SUBJECT`."
        tool:
          type: string
          description: The tool that it covers, whatever the arguments.
        user:
          type:
          - string
          - "null"
          description: The `user` that a call's context must have; null for none.
        session:
          type: string
          description: The `session` that a call's context must have.
        by:
          type: string
          description: Whose approval it remembers.
        call_id:
          type: string
          description: The call that they approved.
        created_at:
          $ref: "#/components/schemas/Timestamp"
          description: When the approved call was released.
        expires_at:
          $ref: "#/components/schemas/Timestamp"
          description: The rule's `remember_ms` after `created_at`.
        uses:
          type: integer
          format: int64
          description: How many calls have been released with it.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for `agent` and `by`, unless they are keys.
    GrantPage:
      type: object
      required:
      - grants
      properties:
        grants:
          type: array
          items:
            $ref: "#/components/schemas/Grant"
          description: Newest first.
        next_cursor:
          type:
          - string
          - "null"
          description: Null on the last page.
    GrantUse:
      type: object
      required:
      - id
      - by
      properties:
        id:
          type: string
          description: As in `GET /v1/grants`, until the grant ends.
        by:
          type: string
          description: Whose approval was remembered.
        by_name:
          type:
          - string
          - "null"
          description: What to show for `by`, unless that is a key.
    IdenticalCall:
      type: object
      required:
      - id
      - status
      properties:
        id:
          type: string
          description: For `GET /v1/calls/{id}`.
        status:
          $ref: "#/components/schemas/Status"
          description: Where that call stands now.
        ended_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: Null while it is running.
    Impact:
      type: object
      description: What a schema would have done to a tool's recorded calls.
      required:
      - limit
      - truncated
      - replayed
      - skipped
      - passed
      - would_fail
      - failed
      - would_pass
      - issues
      - issues_truncated
      - warnings
      properties:
        limit:
          type: integer
          format: int64
          description: The most calls that are looked at, newest first.
          minimum: 0
          maximum: 4294967295
        truncated:
          type: boolean
          description: Whether older calls were left out, for the limit or for time.
        replayed:
          type: integer
          format: int64
          description: "Calls that were replayed: `passed` and `failed` together."
          minimum: 0
          maximum: 4294967295
        skipped:
          type: integer
          format: int64
          description: Calls without a verdict to compare with, such as held and denied ones.
          minimum: 0
          maximum: 4294967295
        passed:
          type: integer
          format: int64
          description: Calls that passed validation when they were made.
          minimum: 0
          maximum: 4294967295
        would_fail:
          type: integer
          format: int64
          description: Those of `passed` that this schema rejects.
          minimum: 0
          maximum: 4294967295
        failed:
          type: integer
          format: int64
          description: Calls that failed validation when they were made.
          minimum: 0
          maximum: 4294967295
        would_pass:
          type: integer
          format: int64
          description: Those of `failed` that this schema lets through.
          minimum: 0
          maximum: 4294967295
        issues:
          type: array
          items:
            $ref: "#/components/schemas/IssueGroup"
          description: >-
            Why calls would fail, most frequent first. A call counts once in each of its
            groups.
        issues_truncated:
          type: boolean
          description: Whether groups past the first 1,000 were left out.
        warnings:
          type: array
          items:
            $ref: "#/components/schemas/Warning"
          description: >-
            What registering the schema would warn of. A misspelt keyword turns nothing
            away.
    ImpactRequest:
      type: object
      required:
      - parameters
      properties:
        parameters:
          $ref: "#/components/schemas/Json"
          description: The proposed JSON Schema of the arguments.
      additionalProperties: false
    ImportRequest:
      type: object
      required:
      - tools
      properties:
        tools:
          type: array
          items: {}
          description: Definitions in the provider's shape; natively, each with its `name`.
        defaults:
          type:
          - object
          - "null"
          description: Any part of a `ToolDefinition`, for the tools that do not give it.
      additionalProperties: false
    Inbox:
      type: object
      required:
      - calls
      - stopped_early
      - held
      - admin
      - groups
      - now
      properties:
        calls:
          type: array
          items:
            $ref: "#/components/schemas/InboxRow"
          description: At most 50.
        next_cursor:
          type:
          - string
          - "null"
          description: Null on the last page.
        stopped_early:
          type: boolean
          description: The search gave up before the page was full. `next_cursor` goes on with it.
        held:
          type: integer
          format: int64
          description: How many held calls this key can see in all, whatever the search.
        watched:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            Grows when the watched call, or any tool, changes. Null if there is no such
            call.
        watched_last_seen_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: The watched call's `last_seen_at`, which is no change of the call.
        key:
          type:
          - string
          - "null"
          description: "Who asks: the name of a key, or `ISSUER#SUBJECT`; null on a server without keys."
        admin:
          type: boolean
          description: Whether that key may use the admins' routes.
        groups:
          type: array
          items:
            type: string
          description: That key's groups.
        now:
          $ref: "#/components/schemas/Timestamp"
          description: The server's clock, against which `expires_at` counts.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for `key`, if that is `ISSUER#SUBJECT`.
    InboxRow:
      type: object
      required:
      - id
      - name
      - agent
      - status
      properties:
        id:
          type: string
          description: For `GET /v1/approvals/{id}`.
        name:
          type: string
          description: The tool.
        agent:
          type: string
          description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        status:
          $ref: "#/components/schemas/Status"
          description: Where the call stands now.
        code:
          oneOf:
          - $ref: "#/components/schemas/ErrorCode"
          - type: "null"
          description: Its error's code, if it has ended with one.
        ended_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When it ended, if it has.
        user:
          type:
          - string
          - "null"
          description: The first 128 characters of its context's `user`.
        approved_by:
          type: array
          items:
            type: string
          description: "For a held call of up to 64 KiB: who has approved it so far."
        restored:
          type: boolean
          description: "For a held call of up to 64 KiB: it comes from a backup, and may have run since."
        expires_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When a held call is rejected.
        last_seen_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: "For a held call: when its agent last read it or waited for it."
        decision:
          oneOf:
          - $ref: "#/components/schemas/Choice"
          - type: "null"
          description: Null unless it was approved or denied.
        decided_by:
          type:
          - string
          - "null"
          description: Who denied it, or gave the last approval that it needed.
        decided_at:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: Null unless it was approved or denied.
        preview:
          type:
          - string
          - "null"
          description: >-
            The first 200 characters of the arguments' JSON text; null for a call over 64
            KiB.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for each `ISSUER#SUBJECT` in this row.
    InstanceRequest:
      type: object
      required:
      - schema
      - instance
      properties:
        schema:
          $ref: "#/components/schemas/Json"
          description: A JSON Schema. It is not stored.
        instance:
          $ref: "#/components/schemas/Json"
          description: The JSON value to judge.
        draft:
          oneOf:
          - $ref: "#/components/schemas/Draft"
          - type: "null"
          description: For a schema without `$schema`.
        formats:
          type:
          - boolean
          - "null"
          description: Whether `format` is checked; true unless given.
      additionalProperties: false
    Issue:
      type: object
      description: One thing that is wrong with the arguments.
      required:
      - path
      - keyword
      - message
      properties:
        path:
          type: string
          description: A JSON Pointer into the arguments.
        keyword:
          type: string
          description: The JSON Schema keyword that failed, or `parse`, `limit` or `request`.
        message:
          type: string
          description: In English, as the model reads it.
        params:
          oneOf:
          - $ref: "#/components/schemas/Params"
          - type: "null"
          description: >-
            The message's facts, to word it in another language. An earlier version stored
            none.
    IssueCount:
      description: >-
        Calls with the same issue. `path` has `*` for each position in an array, and
        `message` is the newest call's.
      type: object
      required:
      - path
      - keyword
      - message
      - calls
      - example_ids
      properties:
        path:
          type: string
          description: A JSON Pointer into the arguments.
        keyword:
          type: string
          description: The JSON Schema keyword that failed, or `parse`, `limit` or `request`.
        message:
          type: string
          description: In English, as the model reads it.
        params:
          oneOf:
          - $ref: "#/components/schemas/Params"
          - type: "null"
          description: >-
            The message's facts, to word it in another language. An earlier version stored
            none.
        calls:
          type: integer
          format: int64
          description: How many calls have it.
          minimum: 0
          maximum: 4294967295
        example_ids:
          type: array
          items:
            type: string
          description: The newest five.
    IssueGroup:
      type: object
      description: An issue, less what differs between calls that have the same failure.
      required:
      - path
      - keyword
      - message
      - calls
      - example_ids
      properties:
        path:
          type: string
          description: A JSON Pointer, with `*` for each position in an array.
        keyword:
          type: string
          description: The JSON Schema keyword that fails.
        message:
          type: string
          description: What the model would read.
        calls:
          type: integer
          format: int64
          description: How many calls would have this issue.
          minimum: 0
          maximum: 4294967295
        example_ids:
          type: array
          items:
            type: string
          description: The newest few.
    Json:
      description: Any JSON value.
    McpTool:
      type: object
      description: "A tool as an MCP server lists it: all that is pinned, and all that is passed on."
      required:
      - name
      - inputSchema
      properties:
        name:
          type: string
          description: The server's own, without the gate's prefix.
        title:
          type:
          - string
          - "null"
          description: A name for people.
        description:
          type:
          - string
          - "null"
          description: What a model is told of the tool.
        inputSchema:
          description: The JSON Schema of the arguments.
        outputSchema:
          description: The JSON Schema of a result's `structuredContent`.
        annotations:
          description: The server's hints, such as `readOnlyHint`.
    Method:
      type: string
      enum:
      - GET
      - HEAD
      - POST
      - PUT
      - PATCH
      - DELETE
      - OPTIONS
    Mistakes:
      type: object
      description: What was wrong with the newest calls.
      required:
      - calls
      - truncated
      - tools
      - tools_truncated
      properties:
        calls:
          type: integer
          format: int64
          description: How many calls were looked at, newest first.
          minimum: 0
          maximum: 4294967295
        since:
          oneOf:
          - $ref: "#/components/schemas/Timestamp"
          - type: "null"
          description: When the oldest of them was made. Null if there is none.
        truncated:
          type: boolean
          description: Whether older calls were left out, for `limit` or after `limits.impact_ms`.
        tools:
          type: array
          items:
            $ref: "#/components/schemas/ToolMistakes"
          description: Each name that was called, with the most `invalid` calls first.
        tools_truncated:
          type: boolean
          description: "Whether names were left out: those past 2,000 tools, or past 100 that belong to no tool."
    Mode:
      type: string
      description: An observed rule is recorded, and changes nothing.
      enum:
      - enforce
      - observe
    Names:
      type: object
      description: >-
        What to show for each `ISSUER#SUBJECT` that this object names. A key is shown
        by its name.
      additionalProperties:
        type: string
      propertyNames:
        type: string
    Need:
      type: object
      description: Approvals that a call must have.
      required:
      - approvers
      - quorum
      - have
      properties:
        rule:
          type:
          - string
          - "null"
          description: Null for the tool's own `approval`.
        message:
          type:
          - string
          - "null"
          description: The rule's `message` for approvers; null if it has none.
        approvers:
          type: array
          items:
            type: string
          description: Groups; empty for any approver.
        quorum:
          type: integer
          format: int64
          description: How many different people must approve.
          minimum: 0
          maximum: 4294967295
        have:
          type: integer
          format: int64
          description: How many approvals count toward it.
          minimum: 0
          maximum: 4294967295
        remember_ms:
          type:
          - integer
          - "null"
          format: int64
          description: How long an approval of it can be remembered.
          minimum: 0
        grant:
          oneOf:
          - $ref: "#/components/schemas/GrantUse"
          - type: "null"
          description: The grant that meets it.
    NewCall:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          description: The tool, as the model named it.
        arguments:
          $ref: "#/components/schemas/Json"
          description: An object, or a string of JSON text. Absent, null or blank means `{}`.
        context:
          oneOf:
          - $ref: "#/components/schemas/Context"
          - type: "null"
          description: In place of the header `Toolgate-Context`.
        tool:
          oneOf:
          - $ref: "#/components/schemas/OwnTool"
          - type: "null"
          description: "For a key with `own_tools`: the definition of a tool that is not registered."
      additionalProperties: false
    Omitted:
      type: object
      description: Issues past the limit of one message.
      required:
      - count
      - exact
      properties:
        count:
          type: integer
          description: How many were left out.
          minimum: 0
        exact:
          type: boolean
          description: False when counting ran out of time, so that `count` is a lower bound.
    OwnTool:
      type: object
      description: >-
        A tool that the agent runs itself. A registered tool of the same name is used
        in its place.
      properties:
        description:
          type:
          - string
          - "null"
          description: Shown to approvers, as the agent's own words.
        parameters:
          $ref: "#/components/schemas/Json"
          description: The JSON Schema of the arguments.
        repair:
          type:
          - boolean
          - "null"
          description: Whether repairs are applied rather than suggested.
      additionalProperties: false
    Params:
      type: object
      description: >-
        The facts of a message, under Ajv's names where it has them. Long names and
        lists are cut as in the message.
      additionalProperties: true
    PastTool:
      type: object
      description: A version of a tool that is no longer in force.
      properties:
        description:
          type:
          - string
          - "null"
          description: Null if the trail of changes began after that version.
    Problem:
      type: object
      description: An error of the calling program (RFC 9457).
      required:
      - type
      - title
      - status
      - code
      - detail
      properties:
        type:
          type: string
          description: Always `about:blank`; `code` tells problems apart.
        title:
          type: string
          description: The phrase of the HTTP status.
        status:
          type: integer
          format: int64
          description: The same as the answer's HTTP status.
          minimum: 0
          maximum: 4294967295
        code:
          $ref: "#/components/schemas/ProblemCode"
          description: Stable, for programs to act on.
        detail:
          type: string
          description: The cause, for a person. Its wording may change.
        pointer:
          type:
          - string
          - "null"
          description: A JSON Pointer to the place in the request.
        error:
          oneOf:
          - $ref: "#/components/schemas/CallError"
          - type: "null"
          description: What is wrong with an edit.
        faults:
          type:
          - array
          - "null"
          items:
            type: string
          description: What is wrong with a configuration.
        sign_in_url:
          type:
          - string
          - "null"
          description: "If the caller was refused: where a person can sign in."
    ProblemCode:
      type: string
      description: Stable, for programs to act on.
      enum:
      - MALFORMED_JSON
      - INVALID_REQUEST
      - WRONG_FORMAT
      - UNAUTHORIZED
      - FORBIDDEN
      - HOST_NOT_ALLOWED
      - ORIGIN_NOT_ALLOWED
      - NOT_FOUND
      - METHOD_NOT_ALLOWED
      - REQUEST_TIMEOUT
      - ALREADY_DECIDED
      - ALREADY_APPROVED
      - CHANGED
      - NOT_RESOLVABLE
      - NOT_CLEARED
      - ALREADY_STARTED
      - NOT_STARTED
      - ALREADY_ENDED
      - TOOL_HAS_EXECUTOR
      - TOOL_READ_ONLY
      - CHANGE_REFUSED
      - TOO_LARGE
      - UNSUPPORTED_MEDIA_TYPE
      - INVALID_SCHEMA
      - INVALID_EXECUTOR
      - INVALID_EDIT
      - INVALID_RULE
      - INVALID_CONFIGURATION
      - CANNOT_REMEMBER
      - IDEMPOTENCY_KEY_REUSED
      - INTERNAL_ERROR
      - UNAVAILABLE
    RateLimit:
      type: object
      description: At most `calls` in a burst, refilled evenly over `per_ms`.
      required:
      - calls
      - per_ms
      properties:
        calls:
          type: integer
          format: int64
          description: The largest burst.
          minimum: 1
          maximum: 4294967295
        per_ms:
          type: integer
          format: int64
          description: How long a whole burst takes to refill.
          minimum: 1
          maximum: 4294967295
      additionalProperties: false
    RelatedCalls:
      type: object
      required:
      - similar
      properties:
        identical:
          oneOf:
          - $ref: "#/components/schemas/IdenticalCall"
          - type: "null"
          description: >-
            The latest call of the same agent, tool, user and arguments that is running, or
            ran in the last hour.
        similar:
          type: array
          items:
            $ref: "#/components/schemas/InboxRow"
          description: >-
            Up to 200 other held calls of the same agent, tool and session, newest first.
            Without a session, of the same user.
    Reloaded:
      type: object
      description: What a reload has done.
      required:
      - changed
      - needs_restart
      - warnings
      properties:
        changed:
          type: array
          items:
            type: string
          description: >-
            What was added, changed or removed, such as `keys.alice`, `rules.refunds` or
            `tools.send_mail`.
        needs_restart:
          type: array
          items:
            type: string
          description: >-
            Settings that differ from those at start, and keep their old values until a
            restart.
        warnings:
          type: array
          items:
            type: string
          description: What `toolgate check` would warn of.
    Repair:
      type: object
      description: One change made to the arguments.
      required:
      - path
      - kind
      - message
      properties:
        path:
          type: string
          description: A JSON Pointer into the repaired arguments.
        kind:
          type: string
          description: Stable, such as `code_fence`, `trailing_comma` or `parsed_string`.
        message:
          type: string
          description: What was done, in English.
        params:
          oneOf:
          - $ref: "#/components/schemas/Params"
          - type: "null"
          description: >-
            The `key` that was renamed, nested or removed. Other kinds of repair have no
            parameters.
    RepairCount:
      description: >-
        Calls with the same repair. `path` has `*` for each position in an array, and
        `message` is the newest call's.
      type: object
      required:
      - path
      - kind
      - message
      - calls
      - example_ids
      properties:
        path:
          type: string
          description: A JSON Pointer into the repaired arguments.
        kind:
          type: string
          description: Stable, such as `code_fence`, `trailing_comma` or `parsed_string`.
        message:
          type: string
          description: What was done, in English.
        params:
          oneOf:
          - $ref: "#/components/schemas/Params"
          - type: "null"
          description: >-
            The `key` that was renamed, nested or removed. Other kinds of repair have no
            parameters.
        calls:
          type: integer
          format: int64
          description: How many calls have it.
          minimum: 0
          maximum: 4294967295
        example_ids:
          type: array
          items:
            type: string
          description: The newest five.
    Repeated:
      type: object
      description: The same caller has just had the same call rejected.
      required:
      - count
      - ask_user
      properties:
        count:
          type: integer
          format: int64
          description: How often it has been sent, this time included.
          minimum: 0
          maximum: 4294967295
        ask_user:
          type: boolean
          description: Whether that has reached `identical_tries`, so that `content` says to stop.
    ReportedStatus:
      type: string
      enum:
      - succeeded
      - failed
    Resolution:
      type: object
      description: Who settled an `unknown` call.
      required:
      - by
      - at
      properties:
        by:
          type: string
          description: "The admin: the name of a key, or `ISSUER#SUBJECT`."
        by_name:
          type:
          - string
          - "null"
          description: What to show for `by`, unless that is a key.
        at:
          $ref: "#/components/schemas/Timestamp"
          description: When they settled it.
        reason:
          type:
          - string
          - "null"
          description: How they found out. Null if they did not say.
    ResolveRequest:
      type: object
      required:
      - status
      properties:
        status:
          $ref: "#/components/schemas/Finding"
          description: Whether the call took effect.
        output:
          $ref: "#/components/schemas/Json"
          description: The output of a call that succeeded.
        reason:
          type:
          - string
          - "null"
          description: How that was found out. The model reads it if the call failed.
      additionalProperties: false
    ResourceMetadata:
      type: object
      required:
      - resource
      - authorization_servers
      - bearer_methods_supported
      properties:
        resource:
          type: string
          description: The address of `/mcp`.
        authorization_servers:
          type: array
          items:
            type: string
          description: The issuer whose tokens `/mcp` takes.
        bearer_methods_supported:
          type: array
          items:
            type: string
          description: "Only `header`: a token goes in `Authorization`."
        scopes_supported:
          type: array
          items:
            type: string
          description: The setting `oidc.mcp_scopes`. Absent if that is empty.
    ResultRequest:
      type: object
      required:
      - status
      properties:
        status:
          $ref: "#/components/schemas/ReportedStatus"
          description: "`failed` ends the call as `EXECUTION_FAILURE`, with `output` as its cause."
        output:
          $ref: "#/components/schemas/Json"
          description: What the tool returned, or why it failed. The model reads it.
      additionalProperties: false
    Rule:
      type: object
      description: Holds or denies the calls that it applies to.
      required:
      - then
      properties:
        tools:
          type:
          - array
          - "null"
          items:
            type: string
          description: Names, with `*` and `?` as wildcards. All tools if left out.
        when:
          type:
          - string
          - "null"
          description: A CEL expression. Always, if left out.
        total:
          oneOf:
          - $ref: "#/components/schemas/TotalLimit"
          - type: "null"
          description: Makes it apply only when a sum over recent calls is too high.
        then:
          $ref: "#/components/schemas/Effect"
          description: Any `deny` ends a call. Otherwise each `hold` is a need that must be met.
        approvers:
          type:
          - array
          - "null"
          items:
            type: string
          description: Groups. Any approver, if left out.
        quorum:
          type:
          - integer
          - "null"
          format: int64
          description: How many different people must approve; 1 if left out.
          minimum: 1
          maximum: 4294967295
        message:
          type:
          - string
          - "null"
          description: For the approvers of a held call, or the model of a denied one.
        timeout_ms:
          type:
          - integer
          - "null"
          format: int64
          description: How long a call that it holds may wait; 15 minutes if left out.
          minimum: 1
          maximum: 4294967295
        remember_ms:
          type:
          - integer
          - "null"
          format: int64
          description: How long an approval may be remembered.
          minimum: 1
        mode:
          oneOf:
          - $ref: "#/components/schemas/Mode"
          - type: "null"
          description: "`enforce` if left out. An observed rule is recorded, and changes nothing."
      additionalProperties: false
    RuleCount:
      type: object
      required:
      - rule
      - then
      - calls
      - errors
      - example_ids
      properties:
        rule:
          type: string
          description: Its name in the request.
        then:
          $ref: "#/components/schemas/Effect"
          description: What it does to the calls that it applies to.
        calls:
          type: integer
          format: int64
          description: The calls that it applies to.
          minimum: 0
          maximum: 4294967295
        errors:
          type: integer
          format: int64
          description: Those of `calls` for which it could not be evaluated.
          minimum: 0
          maximum: 4294967295
        error:
          type:
          - string
          - "null"
          description: Why, for the newest of them.
        example_ids:
          type: array
          items:
            type: string
          description: The newest few.
    RuleError:
      type: object
      required:
      - rule
      - message
      properties:
        rule:
          type: string
          description: The rule's name.
        message:
          type: string
          description: Why its expression could not be evaluated.
    RuleImpact:
      type: object
      description: >-
        What rules would have done to recorded calls, if they had been the only ones,
        and all enforced.
      required:
      - limit
      - truncated
      - replayed
      - skipped
      - would_hold
      - would_deny
      - rules
      - warnings
      properties:
        limit:
          type: integer
          format: int64
          description: The most calls that are looked at, newest first.
          minimum: 0
          maximum: 4294967295
        truncated:
          type: boolean
          description: >-
            Whether older calls were left out, for the limit or for time. Totals then start
            too low.
        replayed:
          type: integer
          format: int64
          description: Calls that the rules judged.
          minimum: 0
          maximum: 4294967295
        skipped:
          type: integer
          format: int64
          description: "Calls that no rule would judge: those without a tool or without valid arguments."
          minimum: 0
          maximum: 4294967295
        would_hold:
          type: integer
          format: int64
          description: Calls that a rule would hold, and none would deny.
          minimum: 0
          maximum: 4294967295
        would_deny:
          type: integer
          format: int64
          description: Calls that a rule would deny.
          minimum: 0
          maximum: 4294967295
        rules:
          type: array
          items:
            $ref: "#/components/schemas/RuleCount"
          description: What each rule would have done.
        warnings:
          type: array
          items:
            type: string
          description: What `toolgate check` would say of the rules, beside the tools in force.
    RuleImpactRequest:
      type: object
      required:
      - rules
      properties:
        rules:
          type: object
          description: At most 100, by name, as in the config file.
          additionalProperties:
            $ref: "#/components/schemas/Rule"
          propertyNames:
            type: string
      additionalProperties: false
    RuleList:
      type: object
      description: Rules, in the shape that `POST /v1/rules/impact` takes.
      required:
      - rules
      properties:
        rules:
          type: object
          description: By name, as in the config file. What that leaves out is null.
          additionalProperties:
            $ref: "#/components/schemas/Rule"
          propertyNames:
            type: string
    Secret:
      type: string
      description: Shown as `[redacted]`. Sending that back keeps the stored value.
    SourceKind:
      type: string
      description: Where a tool is defined.
      enum:
      - api
      - file
      - upstream
    StartRequest:
      type: object
      properties:
        timeout_ms:
          type:
          - integer
          - "null"
          format: int64
          description: >-
            How long the result may take before the call is `unknown`. 15 minutes unless
            given.
          minimum: 1
          maximum: 4294967295
      additionalProperties: false
    Stats:
      type: object
      description: Figures for a period.
      required:
      - bucket_ms
      - buckets
      - truncated
      properties:
        bucket_ms:
          type: integer
          format: int64
          description: The length of a bucket. The last one ends with the period, so it may be shorter.
        buckets:
          type: array
          items:
            $ref: "#/components/schemas/StatsBucket"
          description: Oldest first.
        truncated:
          type: boolean
          description: Whether the oldest buckets were left out, after `limits.impact_ms`.
        decisions:
          oneOf:
          - $ref: "#/components/schemas/DecisionTimes"
          - type: "null"
          description: >-
            The time from a call's arrival to its approval or denial. Null if the period
            has no decision.
    StatsBucket:
      type: object
      description: The calls that were made in a stretch of time, by their present status.
      required:
      - since
      - pending_approval
      - running
      - succeeded
      - cleared
      - rejected
      - failed
      - unknown
      properties:
        since:
          $ref: "#/components/schemas/Timestamp"
          description: When it begins.
        pending_approval:
          type: integer
          format: int64
          description: Held for approval.
        running:
          type: integer
          format: int64
          description: Queued, or waiting for a result.
        succeeded:
          type: integer
          format: int64
          description: Run, with a result.
        cleared:
          type: integer
          format: int64
          description: Left for their agent to run.
        rejected:
          type: integer
          format: int64
          description: "Never run: invalid, denied, expired, cancelled or over a limit."
        failed:
          type: integer
          format: int64
          description: Sent, and failed.
        unknown:
          type: integer
          format: int64
          description: Perhaps run, and not yet settled.
    Status:
      type: string
      description: Where a call stands.
      enum:
      - pending_approval
      - running
      - succeeded
      - cleared
      - rejected
      - failed
      - unknown
    Timestamp:
      type: string
      format: date-time
    Tool:
      description: >-
        A tool. Only admins are shown its `executor`, since an agent could call that
        directly.
      type: object
      required:
      - name
      - version
      - source
      properties:
        name:
          type: string
          description: What a call gives as its `name`.
        version:
          type: integer
          format: int64
          description: Rises with each change of the definition.
        source:
          type: string
          description: "`api`; or `file` or `upstream`, for a tool that these routes cannot change."
        warnings:
          type:
          - array
          - "null"
          items:
            $ref: "#/components/schemas/Warning"
          description: What was rewritten in its schemas, or looks wrong. Lists leave it out.
        description:
          type: string
          description: What models and approvers are told of the tool.
          default: ""
        namespace:
          type:
          - string
          - "null"
          description: >-
            The Responses namespace or Anthropic toolset whose calls find this tool; `*`
            for any.
          default: null
        parameters:
          default: null
          $ref: "#/components/schemas/Json"
          description: The JSON Schema of the arguments.
        output_schema:
          default: null
          $ref: "#/components/schemas/Json"
          description: The JSON Schema of the executor's reply.
        executor:
          oneOf:
          - $ref: "#/components/schemas/Executor"
          - type: "null"
          default: null
          description: Without one, a call that passes ends as `cleared` and the agent runs the tool.
        approval:
          oneOf:
          - $ref: "#/components/schemas/Approval"
          - type: "null"
          default: null
          description: >-
            Holds each call until a person approves it; `{}` is enough. Without it, only a
            rule asks for a person.
        breaker:
          $ref: "#/components/schemas/BreakerSettings"
          description: Rejects calls as `CIRCUIT_OPEN` while the executor keeps failing.
          default:
            failures: 3
            cooldown_ms: 30000
        rate_limit:
          oneOf:
          - $ref: "#/components/schemas/RateLimit"
          - type: "null"
          default: null
          description: Further calls to its executor are `RATE_LIMITED`.
        max_in_flight:
          type:
          - integer
          - "null"
          format: int64
          description: Further calls wait for a free place, as long as the executor's `timeout_ms`.
          default: null
          minimum: 1
          maximum: 4294967295
        idempotent:
          type: boolean
          description: >-
            Whether a call may be sent again after a failure. If not given, true for GET
            and HEAD.
          default: false
        record_once:
          type: boolean
          description: |-
            For an `idempotent` tool: whether a call is stored only with its result, and not before it is sent.
            That is faster, but a crash or a failing database can leave a call unrecorded.
          default: false
        sequential:
          type: boolean
          description: Whether a batch that holds this tool runs its calls one by one.
          default: false
        repair:
          type: boolean
          description: Whether repairs are applied rather than suggested.
          default: false
        formats:
          type: boolean
          description: Whether `format` is checked.
          default: true
        unknown_arguments:
          $ref: "#/components/schemas/UnknownArguments"
          description: "`reject` refuses top-level keys that an open schema does not name."
          default: allow
    ToolChange:
      type: object
      required:
      - id
      - at
      - action
      - name
      - version
      - source
      properties:
        id:
          type: string
          description: Starts with `change_`.
        at:
          $ref: "#/components/schemas/Timestamp"
          description: When it was recorded.
        by:
          type:
          - string
          - "null"
          description: >-
            The name of the key. Null for files that were read at start, on a signal or by
            `watch`, and for an MCP server's first listing.
        action:
          $ref: "#/components/schemas/ChangeAction"
          description: What was done to `name`.
        name:
          type: string
          description: The tool; or `rules/NAME`, `upstreams/NAME` or `config/reload`.
        version:
          type: integer
          format: int64
          description: The tool's version after the change; for a deletion, its last.
        source:
          $ref: "#/components/schemas/SourceKind"
          description: Where the tool is defined.
        definition:
          $ref: "#/components/schemas/Json"
          description: |-
            The new definition, without its secrets. For an MCP server's tool, as the server listed it. For a reload, its
            `trigger`, and what has `changed` and `needs_restart`, or its `faults`.
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for `by`, unless that is a key.
    ToolDefinition:
      type: object
      description: Every field is optional. An unknown field is refused.
      properties:
        description:
          type:
          - string
          - "null"
          description: What models and approvers are told of the tool.
          default: ""
        namespace:
          type:
          - string
          - "null"
          description: >-
            The Responses namespace or Anthropic toolset whose calls find this tool; `*`
            for any.
          default: null
        parameters:
          default: null
          $ref: "#/components/schemas/Json"
          description: The JSON Schema of the arguments.
        output_schema:
          default: null
          $ref: "#/components/schemas/Json"
          description: The JSON Schema of the executor's reply.
        executor:
          oneOf:
          - $ref: "#/components/schemas/Executor"
          - type: "null"
          default: null
          description: Without one, a call that passes ends as `cleared` and the agent runs the tool.
        approval:
          oneOf:
          - $ref: "#/components/schemas/Approval"
          - type: "null"
          default: null
          description: >-
            Holds each call until a person approves it; `{}` is enough. Without it, only a
            rule asks for a person.
        breaker:
          description: Rejects calls as `CIRCUIT_OPEN` while the executor keeps failing.
          default:
            failures: 3
            cooldown_ms: 30000
          oneOf:
          - $ref: "#/components/schemas/BreakerSettings"
          - type: "null"
        rate_limit:
          oneOf:
          - $ref: "#/components/schemas/RateLimit"
          - type: "null"
          default: null
          description: Further calls to its executor are `RATE_LIMITED`.
        max_in_flight:
          type:
          - integer
          - "null"
          format: int64
          description: Further calls wait for a free place, as long as the executor's `timeout_ms`.
          default: null
          minimum: 1
          maximum: 4294967295
        idempotent:
          type:
          - boolean
          - "null"
          description: >-
            Whether a call may be sent again after a failure. If not given, true for GET
            and HEAD.
          default: false
        record_once:
          type:
          - boolean
          - "null"
          description: |-
            For an `idempotent` tool: whether a call is stored only with its result, and not before it is sent.
            That is faster, but a crash or a failing database can leave a call unrecorded.
          default: false
        sequential:
          type:
          - boolean
          - "null"
          description: Whether a batch that holds this tool runs its calls one by one.
          default: false
        repair:
          type:
          - boolean
          - "null"
          description: Whether repairs are applied rather than suggested.
          default: false
        formats:
          type:
          - boolean
          - "null"
          description: Whether `format` is checked.
          default: true
        unknown_arguments:
          description: "`reject` refuses top-level keys that an open schema does not name."
          default: allow
          oneOf:
          - $ref: "#/components/schemas/UnknownArguments"
          - type: "null"
        name:
          description: Ignored, except that a `name` must be the tool's own.
        version:
          description: Ignored, except that a `name` must be the tool's own.
        source:
          description: Ignored, except that a `name` must be the tool's own.
        warnings:
          description: Ignored, except that a `name` must be the tool's own.
      additionalProperties: false
    ToolMistakes:
      type: object
      description: What was wrong with the calls of one name.
      required:
      - name
      - calls
      - invalid
      - unknown_tool
      - repaired
      - issues
      - repairs
      - groups_truncated
      properties:
        name:
          type: string
          description: The name as the model wrote it.
        calls:
          type: integer
          format: int64
          description: Its calls among those that were looked at.
          minimum: 0
          maximum: 4294967295
        invalid:
          type: integer
          format: int64
          description: Those rejected as `VALIDATION_ERROR`, `ARGUMENTS_PARSE_ERROR` or `UNKNOWN_TOOL`.
          minimum: 0
          maximum: 4294967295
        unknown_tool:
          type: integer
          format: int64
          description: "Those of `invalid` that were `UNKNOWN_TOOL`: no tool has the name, or their agent may not call it."
          minimum: 0
          maximum: 4294967295
        repaired:
          type: integer
          format: int64
          description: Those whose arguments the gate repaired.
          minimum: 0
          maximum: 4294967295
        issues:
          type: array
          items:
            $ref: "#/components/schemas/IssueCount"
          description: >-
            Why calls were invalid, most frequent first. A call counts once in each of its
            groups.
        repairs:
          type: array
          items:
            $ref: "#/components/schemas/RepairCount"
          description: What was repaired, most frequent first.
        groups_truncated:
          type: boolean
          description: "Whether groups were left out: those past 100 for this name, or 2,000 for all."
    TotalLimit:
      type: object
      description: Makes a rule apply only when a sum over recent calls is too high.
      required:
      - window_ms
      - above
      properties:
        of:
          type:
          - string
          - "null"
          description: A CEL expression for what a call adds; 1 if left out.
        per:
          type:
          - string
          - "null"
          description: A CEL expression. Calls for which it has the same value share a total.
        window_ms:
          type: integer
          format: int64
          description: How far back released calls count.
          minimum: 1
        above:
          type: number
          format: double
          description: The rule applies when the sum, this call included, is greater.
          minimum: 0
      additionalProperties: false
    TrippedBreaker:
      type: object
      required:
      - tool
      - state
      - failures
      properties:
        tool:
          type: string
          description: The tool's name.
        state:
          $ref: "#/components/schemas/BreakerState"
          description: "`open` rejects calls, and `half_open` lets one through as a probe."
        failures:
          type: integer
          format: int64
          description: Consecutive failures.
          minimum: 0
          maximum: 4294967295
        retry_after_ms:
          type:
          - integer
          - "null"
          format: int64
          description: "While it is open: the time until a probe is let through."
          minimum: 0
    Unhandled:
      type: object
      description: >-
        A part of a turn that the gate cannot answer, and that keeps the turn from
        being a final answer.
      required:
      - type
      - message
      properties:
        type:
          type: string
          description: "The provider's word: an item's type, such as `shell_call`, or why it ended a turn without calls."
        id:
          type:
          - string
          - "null"
          description: The provider's id for an item.
        message:
          type: string
          description: For the program's author.
    UnknownArguments:
      type: string
      enum:
      - allow
      - reject
    UnknownCall:
      type: object
      required:
      - id
      - name
      - agent
      properties:
        id:
          type: string
          description: For `POST /v1/calls/{id}/resolve`.
        name:
          type: string
          description: The tool.
        agent:
          type: string
          description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
        names:
          $ref: "#/components/schemas/Names"
          description: What to show for `agent`, unless that is a key.
    UnknownCalls:
      type: object
      required:
      - count
      - truncated
      - latest
      properties:
        count:
          type: integer
          format: int64
          description: Calls that may have run, and that nobody has settled.
        truncated:
          type: boolean
          description: Whether the count has stopped at 100,000.
        latest:
          type: array
          items:
            $ref: "#/components/schemas/UnknownCall"
          description: The newest ten.
    UnreadableTool:
      type: object
      description: >-
        A stored tool that this version cannot read. It is not in force, and can be
        replaced or deleted.
      required:
      - name
      - version
      - reason
      properties:
        name:
          type: string
          description: For `PUT` or `DELETE /v1/tools/{name}`.
        version:
          type: integer
          format: int64
          description: Of the stored definition.
        upstream:
          type:
          - string
          - "null"
          description: The MCP server that it came from.
        reason:
          type: string
          description: Why it cannot be read.
    Upstream:
      type: object
      description: An MCP server, as this replica sees it.
      required:
      - name
      - state
      - tools
      - changes
      - warnings
      properties:
        name:
          type: string
          description: As in the config file's `[upstreams.NAME]`.
        state:
          $ref: "#/components/schemas/UpstreamState"
          description: Of this replica's connection to it.
        error:
          type:
          - string
          - "null"
          description: Why it is down or, while it is connecting, why it last was.
        tools:
          type: array
          items:
            type: string
          description: The names of its tools that are in force.
        changes:
          type: array
          items:
            $ref: "#/components/schemas/UpstreamChange"
          description: What it last listed differently.
        warnings:
          type: array
          items:
            type: string
          description: >-
            Listed tools that are left out, and entries of its `tools` table that match no
            tool, or two.
    UpstreamChange:
      type: object
      description: How a tool, as its server lists it, differs from the definition in force.
      required:
      - id
      - tool
      properties:
        id:
          type: string
          description: Stands for exactly this `pinned` and `offered`.
        tool:
          type: string
          description: The gate's name for the tool.
        pinned:
          oneOf:
          - $ref: "#/components/schemas/McpTool"
          - type: "null"
          description: Null for a new tool.
        offered:
          oneOf:
          - $ref: "#/components/schemas/McpTool"
          - type: "null"
          description: Null for a tool that is no longer listed.
        problem:
          type:
          - string
          - "null"
          description: Why the change cannot be accepted.
    UpstreamList:
      type: object
      required:
      - upstreams
      properties:
        upstreams:
          type: array
          items:
            $ref: "#/components/schemas/Upstream"
          description: One for each `[upstreams.NAME]` in the config file.
    UpstreamState:
      type: string
      enum:
      - connecting
      - connected
      - down
    UpstreamStatus:
      type: object
      required:
      - name
      - connected
      - changes
      properties:
        name:
          type: string
          description: As in the config file's `[upstreams.NAME]`.
        connected:
          type: boolean
          description: False while it is down or connecting.
        error:
          type:
          - string
          - "null"
          description: Why it is down or, while it is connecting, why it last was.
        changes:
          type: integer
          description: How many changes to its tools wait to be accepted.
          minimum: 0
    Verdict:
      type: object
      description: Whether arguments pass, and if not, what to tell the model.
      required:
      - ok
      - content
      properties:
        name:
          type: string
          description: The tool. Absent when a bare schema judged.
        ok:
          type: boolean
          description: Whether the arguments pass.
        content:
          type: string
          description: Ready to hand to the model.
        error:
          oneOf:
          - $ref: "#/components/schemas/CallError"
          - type: "null"
          description: Why they do not. Absent if they pass.
        repairs:
          type: array
          items:
            $ref: "#/components/schemas/Repair"
          description: What the gate changed to make them pass. Absent if nothing.
        arguments:
          $ref: "#/components/schemas/Json"
          description: The repaired arguments.
    Vote:
      type: object
      required:
      - by
      - at
      properties:
        by:
          type: string
          description: "Who approved: the name of a key, or `ISSUER#SUBJECT`."
        at:
          $ref: "#/components/schemas/Timestamp"
          description: When they approved.
        reason:
          type:
          - string
          - "null"
          description: Absent if they gave none.
    Warning:
      type: object
      description: Something in a schema that was rewritten, or that its author may not have meant.
      required:
      - path
      - message
      properties:
        path:
          type: string
          description: A JSON Pointer into the schema.
        message:
          type: string
          description: For the schema's author.
    WebhookBody:
      type: string
      enum:
      - envelope
      - arguments
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: Each operation lists the roles that may use it.
  responses:
    Problem:
      description: An error of the calling program
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
    Unavailable:
      description: The server cannot take the request now
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
security:
- key: []
webhooks:
  executor:
    post:
      operationId: executor
      summary: What an executor receives and must answer
      description: |-
        The gate posts this to a tool's `executor.url` once a call is approved and valid. Run the tool, and answer 200 with its result.

        Without a whole answer within `executor.timeout_ms`, 30 seconds unless given, the call is `unknown`. A call is sent once, unless its tool is `idempotent`: then up to twice more after a 5XX or no answer, under the same id.

        With `executor.body` set to `arguments`, the body is the bare arguments. With `executor.method`, it is a plain REST call.
      security: []
      parameters:
      - name: webhook-id
        in: header
        required: true
        description: The call's id.
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        required: true
        description: The call's id again, for services that drop repeats by this header.
        schema:
          type: string
      - name: webhook-timestamp
        in: header
        required: true
        description: When it was sent, in seconds since 1970.
        schema:
          type: string
      - name: webhook-signature
        in: header
        required: false
        description: "With `executor.secret`, as Standard Webhooks specifies: `v1,` and the base64 of the HMAC-SHA256 of `ID.TIMESTAMP.BODY`. The key is the secret after `whsec_`, decoded from base64. Check it, or anyone who can reach the executor can go round the gate."
        schema:
          type: string
      - name: Toolgate-Context
        in: header
        required: false
        description: "With `executor.forward_context`: the call's context, form-encoded. It is not signed."
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
              - id
              - name
              - arguments
              - agent
              properties:
                id:
                  type: string
                  description: The call's id.
                name:
                  type: string
                  description: The tool, so that one address can serve many.
                arguments:
                  type: object
                  description: As they passed the tool's schema, after any repair or edit.
                agent:
                  type: string
                  description: "Who asked: the name of a key, or `ISSUER#SUBJECT`."
                context:
                  $ref: "#/components/schemas/Context"
                  description: Who the call is for, if its agent said so.
                callback:
                  type: object
                  description: Only with `executor.completion` set to `callback`.
                  required:
                  - url
                  - token
                  properties:
                    url:
                      type: string
                      description: Where to post the result.
                    token:
                      type: string
                      description: A key for that request alone.
            example:
              id: call_019b73a2c4d07e5f8a1b2c3d4e5f6a7b
              name: create_file
              arguments:
                path: hi.txt
                content: Hello
              agent: agent
              context:
                session: s9
                user: u_17
      responses:
        2XX:
          description: >-
            The call has `succeeded`. Its `output` is the body's JSON, or else the body as
            a string. A body that is too large, or against the tool's `output_schema`, fails
            it as `OUTPUT_INVALID`.
        "202":
          description: "With `executor.completion` set to `callback`: the call stays `running`. Send its result to `callback.url`, which is `POST /v1/calls/{id}/result`, with `callback.token` as the key."
        3XX:
          description: Like 4XX. A redirect is not followed.
        4XX:
          description: >-
            The call has `failed` with `EXECUTION_FAILURE`. The model reads the body, so
            say what to change.
        5XX:
          description: Like 4XX, and it counts against the tool's circuit breaker.
x-placeholders:
  CALL_ID: The `id` of a call, as `POST /v1/calls` answers it.
  HELD_CALL_ID: >-
    The `id` of a call that is `pending_approval`, as `POST /v1/calls` answers it
    or `GET /v1/approvals` lists it.
  CLEARED_CALL_ID: >-
    The `id` of a call that is `cleared`, as one to a tool without an executor is
    after `POST /v1/approvals/{id}`.
  STARTED_CALL_ID: >-
    The `id` of a call that is `running`, after `POST /v1/calls/{id}/start` or an
    executor's 202.
  UNKNOWN_CALL_ID: The `id` of a call that is `unknown`, from `unknown.latest` of `GET /v1/status`.
  BATCH_ID: The `id` of a batch, as `POST /v1/batches` answers it.
  GRANT_ID: The `id` of a grant, from `GET /v1/grants`.
  UPSTREAM: The `name` of an MCP server, from `GET /v1/upstreams`.
  CHANGE_ID: The `id` of one of that server's `changes`, from `GET /v1/upstreams`.
  EXECUTOR_URL: The address of your own service, which answers the webhook `executor`.
