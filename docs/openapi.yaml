openapi: 3.0.3
info:
  title: Gridspan
  version: "1"
  description: |
    The centre's API, for users, operators and gateways. Callers sign in with a client certificate
    from the federation's authority, with `Authorization: Bearer TOKEN`, or with a browser's session
    (sign-in.md). `x-roles` names who may call a route. A user who asks for
    another's job or files gets `not_found`. Unknown fields and query parameters are refused,
    except from gateways. Error codes and limits are in errors.md, and the order of the gateway's
    calls in protocol.md. Every reply has the header `Gridspan-Stamp`, with the `stamp` of
    /v1/authority. A user's request may be refused with status 429 and `Retry-After`; it has then
    done nothing, and can be sent again (limits.md). A route that takes GET also takes HEAD. A list
    that comes in pages gives `next`, which the following request passes as `after`. Later releases
    add fields to replies, and values to their enums, so ignore those that you do not know.
paths:
  /v1/authority:
    get:
      summary: What the centre is known by. Check an invitation's fingerprint against `trusted`
      x-roles: [nobody, user, operator, site]
      responses:
        "200":
          description: Certificates are PEM
          content:
            application/json:
              schema:
                type: object
                required: [certificate, trusted, urls, stamp]
                properties:
                  certificate: {type: string, description: Of the authority that issues certificates now}
                  trusted: {type: array, items: {type: string}, description: "That one, and those that are replaced and not yet retired"}
                  urls: {type: array, items: {type: string}}
                  stamp: {type: string, description: It changes when any of these does}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/enrol:
    post:
      summary: Redeem an invitation. A repeat with the same key succeeds again
      x-roles: [nobody, user, operator, site]
      requestBody:
        content: {application/json: {schema: {type: object, required: [secret, csr], properties: {secret: {type: string}, name: {type: string, description: Refuses an invitation for anyone else}, csr: {type: string, description: PKCS 10 in PEM for a P-256 key}}}}}
      responses:
        "200": {$ref: "#/components/responses/Certificate"}
        default: *error
  /v1/renew:
    post:
      summary: A fresh certificate for the caller
      x-roles: [user, operator, site]
      requestBody:
        content: {application/json: {schema: {type: object, required: [csr], properties: {csr: {type: string}}}}}
      responses:
        "200": {$ref: "#/components/responses/Certificate"}
        default: *error
  /v1/whoami:
    get:
      summary: The caller
      x-roles: [user, operator, site]
      responses:
        "200":
          description: The caller
          content:
            application/json:
              schema:
                type: object
                required: [name, role, url, credential, scope, expires_at]
                properties:
                  name: {type: string}
                  role: {type: string, enum: [user, operator, site]}
                  account: {type: string, nullable: true, description: A user's own}
                  accounts: {type: array, items: {type: string}, description: "Granted, besides their own"}
                  url: {type: string}
                  credential: {type: string, enum: [certificate, outside_certificate, session, token]}
                  scope: &scope {type: string, enum: [read, submit, monitor, admin]}
                  expires_at: {type: string, format: date-time, description: Of that credential}
                  time: {type: string, format: date-time, description: The centre's clock}
        default: *error
  /v1/limits:
    get:
      summary: What a user has at the centre, and the limits that hold for them
      x-roles: [user, operator]
      parameters:
        - {name: user, in: query, description: "Another than the caller, for operators", schema: {type: string}}
      responses:
        "200":
          description: Their own limits, or else the federation's
          content:
            application/json:
              schema:
                type: object
                required: [user, waiting_jobs, stored_bytes, max_waiting_jobs, max_storage_mib, max_connections, max_request_rate, results_kept_s]
                properties:
                  user: {type: string}
                  waiting_jobs: {type: integer}
                  stored_bytes: {type: integer}
                  max_waiting_jobs: {type: integer}
                  max_storage_mib: {type: integer}
                  max_connections: {type: integer}
                  max_request_rate: {type: integer, description: In a second}
                  results_kept_s: &results_kept {type: integer, description: "How long after a job's end its files are kept"}
        default: *error

  /v1/sign-in-links:
    post:
      summary: A link that signs one browser in as the caller, once and within ten minutes
      x-roles: [user, operator]
      responses:
        "200":
          description: The URL is PORTAL/#/sign-in/SECRET
          content: {application/json: {schema: {type: object, required: [url, expires_at], properties: {url: {type: string}, expires_at: &time {type: string, format: date-time, nullable: true}}}}}
        default: *error
  /v1/session:
    post:
      summary: Spend a link's secret on a session, which is set as a cookie
      description: This, and any request with the cookie but a GET, needs the header `Gridspan-Portal`.
      x-roles: [nobody, user, operator, site]
      requestBody:
        content: {application/json: {schema: {type: object, required: [link], properties: {link: {type: string}}}}}
      responses:
        "200":
          description: Who is signed in, and until when
          content: {application/json: {schema: {type: object, required: [name, expires_at], properties: {name: {type: string}, expires_at: *time}}}}
        default: *error
    delete:
      summary: End the request's own session, if it has one
      x-roles: [user, operator]
      responses: &ended
        "200":
          description: It has ended, with the links, sessions and tokens that came of it
          content: {application/json: {schema: {type: object}}}
        default: *error
  /v1/sessions:
    delete:
      summary: End all of the caller's sessions and links
      x-roles: [user, operator]
      responses: *ended
  /v1/tokens:
    get:
      summary: The caller's API tokens, without their secrets
      x-roles: [user, operator]
      parameters: &token_owner
        - {name: user, in: query, description: "Another than the caller, for operators", schema: {type: string}}
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [tokens], properties: {tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}}
        default: *error
    post:
      summary: Make a token. It cannot outrank the caller, nor outlive a session or token that makes it
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}, scope: *scope, lifetime_s: {type: integer, description: At first 30 days}}}}}
      responses:
        "200":
          description: With `token`, which is never shown again. The scope is at first `read`
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: *error
  /v1/tokens/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete:
      summary: End a token
      x-roles: [user, operator]
      parameters: *token_owner
      responses: *ended
  /v1/providers:
    get:
      summary: The OpenID providers
      x-roles: [nobody, user, operator, site]
      responses:
        "200":
          description: Each with its name, title and URLs alone
          content: {application/json: {schema: {type: object, required: [providers, address], properties: {providers: {type: array, items: {$ref: "#/components/schemas/Provider"}}, address: &address {type: string, readOnly: true, description: "The centre's, for `grid login`"}}}}}
        default: *error
    post:
      summary: Add a provider, if it answers. It needs `name`, `issuer` and `client_id`
      x-roles: [operator]
      requestBody: &provider_body
        content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
      responses: &provider
        "200":
          description: The provider
          content: {application/json: {schema: {$ref: "#/components/schemas/Provider"}}}
        default: *error
  /v1/providers/{name}:
    parameters: &provider_name [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      summary: One provider
      x-roles: [operator]
      responses: *provider
    patch:
      summary: Change all but its name and issuer. An empty text unsets a field
      x-roles: [operator]
      requestBody: *provider_body
      responses: *provider
    delete:
      summary: Remove a provider with its rules
      x-roles: [operator]
      responses: *ended
  /v1/providers/{name}/sign-in:
    parameters: *provider_name
    get:
      summary: Where a browser goes to sign in
      x-roles: [nobody, user, operator, site]
      responses:
        "303": {description: "To the provider, or to /#/sign-in-failed/CODE with an error's code"}
        default: *error
  /v1/providers/{name}/callback:
    parameters: *provider_name
    get:
      summary: Where the provider sends it back to. Other parameters are ignored
      x-roles: [nobody, user, operator, site]
      parameters:
        - {name: code, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
      responses:
        "303": {description: "To the portal with a session's cookie, or to /#/sign-in-failed/CODE"}
        default: *error
  /v1/providers/{name}/device:
    parameters: *provider_name
    post:
      summary: Begin a sign-in without a browser at hand
      x-roles: [nobody, user, operator, site]
      responses:
        "200":
          description: The user opens `url` and confirms `user_code`
          content: {application/json: {schema: {type: object, required: [device_code, user_code, url, lifetime_s, interval_s], properties: {device_code: {type: string}, user_code: {type: string}, url: {type: string}, lifetime_s: {type: integer}, interval_s: {type: integer}}}}}
        default: *error
  /v1/providers/{name}/token:
    parameters: *provider_name
    post:
      summary: Ask whether the user has confirmed, every `interval_s`
      x-roles: [nobody, user, operator, site]
      requestBody:
        content: {application/json: {schema: {type: object, required: [device_code], properties: {device_code: {type: string}}}}}
      responses:
        "200":
          description: After `slow_down`, pause five seconds longer
          content: {application/json: {schema: {type: object, required: [state], properties: {state: {type: string, enum: [pending, slow_down, granted]}, token: {$ref: "#/components/schemas/Token"}}}}}
        default: *error
  /v1/identities:
    get:
      summary: The rules that make outside identities users
      x-roles: [operator]
      responses:
        "200":
          description: By user
          content: {application/json: {schema: {type: object, required: [identities], properties: {identities: {type: array, items: {$ref: "#/components/schemas/Identity"}}}}}}
        default: *error
    post:
      summary: Add a rule, for a `provider` or an outside `authority`
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}
      responses:
        "200":
          description: The rule
          content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}
        default: *error
  /v1/identities/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    delete:
      summary: Remove a rule
      x-roles: [operator]
      responses: *ended

  /v1/jobs:
    get:
      summary: One page of jobs. One's own; for operators, everyone's
      x-roles: [user, operator]
      parameters:
        - {name: all, in: query, description: Finished ones too, schema: {type: boolean}}
        - {name: state, in: query, description: States separated by commas, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: site, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}}
        - {name: array, in: query, description: "List this array's elements. Otherwise an array is one entry, which is in each state and at each site that one of its elements is", schema: {type: string}}
        - {name: search, in: query, description: "A part of the name, or the whole id. Case is ignored as far as the database's locale knows it", schema: {type: string}}
        - {name: order, in: query, description: "By id. An array's elements come only by rising index", schema: {type: string, enum: [oldest, newest], default: oldest}}
        - {name: after, in: query, description: "The `next` of the page before, which is null on the last", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 5000, maximum: 5000}}
        - {name: compact, in: query, description: "Lets the centre shorten the page. An entry without a `state` is then no whole Job: it stands for one like the job before it, and has only its `id`, and its `name` and `submitted_at` if they differ. Any entry may come whole, and the first always does", schema: {type: boolean}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [jobs, next]
                properties:
                  jobs: &jobs {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: &maybe_text {type: string, nullable: true}
        default: *error
    post:
      summary: Submit up to 100,000 jobs, all or none. The reply follows the commit
      description: With several jobs, an error has `index`, the position of the one at fault from 0.
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [jobs]
              properties:
                jobs: {type: array, items: {$ref: "#/components/schemas/Spec"}}
                dry_run: {type: boolean, description: Check everything and submit nothing}
      responses:
        "200":
          description: One entry for each job, in order
          content:
            application/json:
              schema:
                type: object
                required: [jobs, defaults, results_kept_s]
                properties:
                  results_kept_s: *results_kept
                  notes: {type: array, items: {type: string}, description: On notifications that may not arrive as asked}
                  defaults:
                    description: What the first job's queue gives a job that leaves these unsaid
                    type: object
                    properties:
                      queue: {type: string}
                      cpus: {type: integer}
                      time_s: {type: integer}
                      memory_mib_per_cpu: {type: integer, nullable: true, description: Null means the site's}
                  jobs:
                    type: array
                    items:
                      type: object
                      properties:
                        id: {type: string, description: Absent in a dry run}
                        repeated: {type: boolean, description: "Its key was known, and this is the earlier job"}
                        note: {type: string, description: Present if every site that could run it is away}
                        forecast:
                          description: In a dry run, for up to 20 of the first jobs, each as if it came alone. Absent while no scheduler runs
                          allOf: [{$ref: "#/components/schemas/Forecast"}]
        default: *error
  /v1/jobs/wait:
    post:
      summary: Wait until all of up to 5,000 jobs are final, or `wait_s` has passed
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [ids]
              properties:
                ids: &ids {type: array, maxItems: 5000, items: {type: string}}
                wait_s: {type: integer, maximum: 25, default: 0}
      responses:
        "200":
          description: The jobs as they are now, by rising id
          content: {application/json: {schema: {type: object, required: [jobs], properties: {jobs: *jobs}}}}
        default: *error
  /v1/jobs/cancel:
    post:
      summary: Cancel jobs. One at a site stays unfinished until the site reports its end
      description: Repeating a cancel, a hold or a release succeeds and changes nothing.
      x-roles: [user, operator]
      requestBody: &action_body
        content:
          application/json:
            schema:
              type: object
              required: [ids]
              properties:
                ids: *ids
                states: &states {type: array, items: {$ref: "#/components/schemas/State"}, description: Leave jobs and elements in other states alone}
      responses: &action_responses
        "200":
          description: The jobs that it worked on, and an error for each of the others
          content:
            application/json:
              schema:
                type: object
                required: [jobs, refused, changed, revived]
                properties:
                  jobs: *jobs
                  changed: {type: integer, description: How many jobs and elements it changed}
                  revived: {type: array, items: {type: string}, description: "With `with_dependants`: their ids, and an array's once"}
                  refused: &refused
                    type: array
                    items: {type: object, properties: {id: {type: string}, error: {$ref: "#/components/schemas/Error"}}}
        default: *error
  /v1/jobs/hold:
    post:
      summary: Keep jobs that have not started from starting
      x-roles: [user, operator]
      requestBody: *action_body
      responses: *action_responses
  /v1/jobs/release:
    post:
      summary: End a hold
      x-roles: [user, operator]
      requestBody: *action_body
      responses: *action_responses
  /v1/jobs/requeue:
    post:
      summary: Run finished jobs again, or end running ones and queue them. Not safe to repeat
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [ids]
              properties:
                ids: *ids
                states: *states
                with_dependants: {type: boolean, description: Also revive the jobs that were cancelled for their sake}
                hold: {type: boolean, description: "Only those that have finished, and hold them; dependants are not held"}
      responses: *action_responses
  /v1/jobs/discard:
    post:
      summary: Make finished jobs expire now, so that their results, inputs, scripts and variables are removed
      description: An array goes as a whole. A job whose files an unfinished one is to have is refused. A repeat succeeds and changes nothing.
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [ids], properties: {ids: *ids}}}}
      responses:
        "200":
          description: The jobs that have expired, and an error for each of the others
          content: {application/json: {schema: {type: object, required: [jobs, refused, changed], properties: {jobs: *jobs, refused: *refused, changed: {type: integer}}}}}
        default: *error
  /v1/jobs/{id}:
    parameters: &id
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: One job, with its spec, attempts and history
      x-roles: [user, operator]
      responses: &job_responses
        "200":
          description: The job
          content: {application/json: {schema: {$ref: "#/components/schemas/JobDetails"}}}
        default: *error
    patch:
      summary: Change a pending or held job, keeping its age
      description: >-
        On an array it changes the elements that are not at sites, and the queue, account and reservation only while
        none is. One element can be given its own request and priority.
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                priority: {type: integer}
                queue: {type: string}
                account: {type: string}
                request: {$ref: "#/components/schemas/Request"}
                array_limit: {type: integer, description: 0 means none. Elements that are at sites go on}
      responses: *job_responses
  /v1/jobs/{id}/signal:
    parameters: *id
    post:
      summary: Signal a running job, or an array's running elements. Not safe to repeat
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [signal], properties: {signal: {type: string, example: USR1}}}}}
      responses: *job_responses
  /v1/jobs/{id}/migrate:
    parameters: *id
    post:
      summary: Have a running job make a checkpoint, and go on at another site. Not safe to repeat
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {site: {type: string, description: "By default any other that its request allows"}}}}}
      responses: *job_responses
  /v1/jobs/{id}/why:
    parameters: *id
    get:
      summary: Why a job is as it is and, if it is pending, what the scheduler expects
      x-roles: [user, operator]
      responses:
        "200":
          description: The answer
          content:
            application/json:
              schema:
                type: object
                required: [id, state, reason, forecast]
                properties:
                  id: {type: string}
                  state: {$ref: "#/components/schemas/State"}
                  reason: *maybe_text
                  answered: {type: boolean, description: "The scheduler was asked, and has answered"}
                  forecast:
                    description: Null unless a scheduler runs and the job waits only for room. An array's is that of its next element
                    nullable: true
                    allOf: [{$ref: "#/components/schemas/Forecast"}]
        default: *error
  /v1/jobs/{id}/output:
    parameters: *id
    get:
      summary: The next stdout and stderr of the latest attempt, live or stored
      description: Waits until there are bytes, the site has caught up, or the job is final. Of an array, name an element.
      x-roles: [user, operator]
      parameters:
        - {name: attempt, in: query, description: The attempt that the offsets belong to. For any other than the latest they count as 0, schema: {type: integer}}
        - {name: stdout, in: query, description: Bytes already read, schema: {type: integer}}
        - {name: stderr, in: query, description: Bytes already read, schema: {type: integer}}
        - {name: follow, in: query, description: Go on waiting when the site has caught up, schema: {type: boolean}}
        - {name: wait_s, in: query, schema: {type: integer, maximum: 25, default: 0}}
      responses:
        "200":
          description: At most 1 MiB of each stream
          content:
            application/json:
              schema:
                type: object
                required: [attempt, state, stdout, stderr, more, done]
                properties:
                  attempt: {type: integer, description: 0 before the first}
                  state: {$ref: "#/components/schemas/State"}
                  stdout: &bytes {type: string, format: byte}
                  stderr: *bytes
                  more: {type: boolean, description: "The job has already written more, or its site has yet to answer"}
                  done: {type: boolean, description: The job is final and this is the last of its output}
        default: *error

  /v1/reservations:
    get:
      summary: One page of the reservations that the caller may use, by rising id; for operators, of all
      x-roles: [user, operator]
      parameters:
        - {name: all, in: query, schema: {type: boolean}, description: Also those that are over}
        - {name: after, in: query, schema: {type: string}, description: The last page's `next`}
        - {name: limit, in: query, schema: {type: integer, maximum: 1000}}
      responses:
        "200":
          description: The page
          content: {application/json: {schema: {type: object, required: [reservations, next], properties: {reservations: {type: array, items: {$ref: "#/components/schemas/Reservation"}}, next: {type: string, nullable: true}}}}}
        default: *error
    post:
      summary: Book. Waits up to 20 s for the outcome. For want of room, the reservation is `refused` and has a `refusal`
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [parts, start, duration_s]
              properties:
                key: {type: string, description: A repeat by the same user returns the same reservation}
                name: {type: string}
                account: {type: string}
                parts: &wants
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    description: Amounts are over all its nodes.
                    properties:
                      site: {type: string, description: "A single part may leave it out, and is then free to move"}
                      cpus: {type: integer}
                      memory_mib: {type: integer, description: 0 means the site's for each CPU}
                      gpus: {type: integer}
                      nodes: {type: integer, description: 0 means as many as it takes}
                start: {type: string, description: "`now`, `earliest`, `+2h`, or ISO 8601, which is in `zone` unless it has an offset"}
                duration_s: {type: integer}
                zone: {type: string, default: UTC}
                repeat: {type: string, enum: [daily, weekly]}
                until: {type: string, format: date, description: The last day of a repeat}
                except: &days {type: array, items: {type: string, format: date}, description: Days of a repeat to leave out}
                insist: {type: boolean, description: Only where the site's manager enforces it}
                shared_users: {type: array, items: {type: string}}
                shared_accounts: {type: array, items: {type: string}}
      responses: &reservation_responses
        "200":
          description: The reservation
          content: {application/json: {schema: {$ref: "#/components/schemas/ReservationDetails"}}}
        default: *error
  /v1/reservations/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: One reservation with its windows and history
      x-roles: [user, operator]
      parameters:
        - {name: wait_s, in: query, schema: {type: integer}, description: How long to wait while it is `busy`}
      responses: *reservation_responses
    patch:
      summary: Change what is given, for its owner and operators. Waits as booking does; after a `refusal` its windows are as before
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                parts: *wants
                duration_s: {type: integer}
                except: *days
                shared_users: {type: array, items: {type: string}}
                shared_accounts: {type: array, items: {type: string}}
      responses: *reservation_responses
    delete:
      summary: Delete it and cancel its jobs. Waits up to 10 s for the sites to let go
      x-roles: [user, operator]
      responses: *reservation_responses
  /v1/timeline:
    get:
      summary: What each site's CPUs are expected to do, if every job takes its whole time limit
      x-roles: [user, operator]
      parameters:
        - {name: from, in: query, description: By default now, schema: {type: string, format: date-time}}
        - {name: step_s, in: query, schema: {type: integer, default: 3600}}
        - {name: steps, in: query, schema: {type: integer, default: 24, maximum: 500}}
      responses:
        "200":
          description: Each step as at its tightest moment
          content:
            application/json:
              schema:
                type: object
                required: [step_s, sites]
                properties:
                  step_s: {type: integer}
                  sites:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        state: {type: string}
                        cpus: {type: integer}
                        steps:
                          type: array
                          items: {type: object, properties: {start: *time, free: {type: integer}, busy: {type: integer}, reserved: {type: integer}, down: {type: integer}}}
        default: *error

  /v1/chunks:
    post:
      summary: Upload chunks. Each is known by its SHA-256 from then on
      x-roles: [user, operator, site]
      requestBody:
        content: &bundle
          application/octet-stream:
            schema: {type: string, format: binary, description: "A bundle, at most 8 MiB: each chunk after its length as 4 bytes, big-endian"}
      responses: &empty_responses
        "200":
          description: Done
          content: {application/json: {schema: {type: object}}}
        default: *error
  /v1/filesets:
    post:
      summary: Make a file set from chunks that the caller has uploaded. Safe to repeat
      x-roles: [user, operator, site]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/NewFileSet"}}}
      responses:
        "200":
          description: Its id, or else the chunks to upload before trying again
          content:
            application/json:
              schema:
                type: object
                required: [id, missing]
                properties:
                  id: *maybe_text
                  missing: &texts {type: array, items: {type: string}}
        default: *error
  /v1/filesets/{id}:
    parameters: *id
    get:
      summary: The files of a set
      x-roles: [user, operator, site]
      responses:
        "200":
          description: Its manifest
          content: {application/json: {schema: {type: object, required: [files], properties: {files: {type: array, items: {$ref: "#/components/schemas/File"}}}}}}
        default: *error
  /v1/filesets/{id}/chunks:
    parameters: *id
    post:
      summary: Download chunks of a set, as many as fit in one bundle
      x-roles: [user, operator, site]
      requestBody:
        content: {application/json: {schema: {type: object, required: [hashes], properties: {hashes: *texts}}}}
      responses:
        "200": {description: The chunks in the order asked for, content: *bundle}
        default: *error
  /v1/jobs/{id}/results:
    parameters: *id
    get:
      summary: The files of a finished job, or one page of those of an array's finished elements
      description: Elements without files are left out. Ask again from the index after the last, until a page is empty.
      x-roles: [user, operator]
      parameters:
        - {name: state, in: query, description: "Only these states, with commas", schema: {type: string}}
        - {name: from, in: query, description: The lowest index, schema: {type: integer}}
        - {name: to, in: query, description: The highest index, schema: {type: integer}}
      responses:
        "200":
          description: By rising index
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [id, state, site, nodes, message, outputs, files]
                      properties:
                        id: {type: string}
                        state: {$ref: "#/components/schemas/State"}
                        site: {type: string}
                        nodes: {type: string, nullable: true}
                        message: {type: string, nullable: true}
                        outputs: {type: string, description: The file set}
                        files: {type: array, items: {$ref: "#/components/schemas/File"}}
        default: *error
  /v1/jobs/{id}/chunks:
    parameters: *id
    post:
      summary: Download chunks of any of a job's or an array's results, as many as fit in one bundle
      description: For each of `hashes`, `sets` has the file set that it is in.
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {sets: *texts, hashes: *texts}}}}
      responses:
        "200": {description: The chunks in the order asked for, content: *bundle}
        default: *error
  /v1/jobs/{id}/file:
    parameters: *id
    get:
      summary: Download one file of a finished job, or its stdout or stderr
      description: It is always an attachment, whatever it holds. If the file is removed meanwhile, the connection closes short of the length.
      x-roles: [user, operator]
      parameters:
        - {name: path, in: query, description: "As /v1/jobs/{id}/results lists it", schema: {type: string}}
        - {name: stream, in: query, description: In place of `path`, schema: {type: string, enum: [stdout, stderr]}}
      responses:
        "200": {description: The file, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: *error
  /v1/scripts/inspect:
    post:
      summary: Read a script's directives, as `grid inspect` does, and make the spec that submits it
      description: A directive that passes on one of the submitter's variables is passed over. Nothing is stored.
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {file: {type: string, description: Its name}, script: {type: string}, script_base64: {type: string, description: In place of `script`}}}}}
      responses:
        "200":
          description: What it asks for
          content:
            application/json:
              schema:
                type: object
                required: [file, dialect, request, notes, unsupported, spec]
                properties:
                  file: {type: string}
                  dialect: *maybe_text
                  name: *maybe_text
                  nodes: {type: integer, nullable: true}
                  cpus_total: {type: integer}
                  memory_mib_total: {type: integer, nullable: true}
                  gpus_total: {type: integer}
                  walltime_s: {type: integer, nullable: true}
                  unlimited_time: {type: boolean, description: "It asks for no time limit, so give the spec one"}
                  array_indices: {type: array, nullable: true, items: {type: integer}}
                  array_limit: {type: integer, nullable: true}
                  dependencies: {type: array, items: {type: object, properties: {type: {type: string}, job: *maybe_text}}}
                  request: {$ref: "#/components/schemas/Request"}
                  queue: *maybe_text
                  account: *maybe_text
                  folder: *maybe_text
                  stdout: *maybe_text
                  stderr: *maybe_text
                  notify: {nullable: true, allOf: [{$ref: "#/components/schemas/Notify"}]}
                  notes: {type: array, items: {type: string}, description: What is passed over}
                  unsupported: {type: array, items: {type: string}, description: What keeps it from being submitted}
                  spec:
                    description: For /v1/jobs, once it has a key and its inputs. Null if anything is unsupported
                    nullable: true
                    allOf: [{$ref: "#/components/schemas/Spec"}]
        default: *error

  /v1/destinations:
    get:
      summary: Where the caller is told of their jobs and reservations (notifications.md)
      x-roles: [user, operator]
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [destinations], properties: {destinations: {type: array, items: {$ref: "#/components/schemas/Destination"}}}}}}
        default: *error
    post:
      summary: Add a mail address or a webhook. One that the operator does not allow is `forbidden`
      x-roles: [user, operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [to]
              properties:
                to: {type: string, description: "An address, or an https URL"}
                name: {type: string, description: "By default its kind, with a number if that is taken"}
                about: &about {type: string, enum: [all, jobs, reservations], default: all}
      responses:
        "200":
          description: The destination, with a webhook's secret
          content: {application/json: {schema: {$ref: "#/components/schemas/Destination"}}}
        default: *error
  /v1/destinations/{name}:
    parameters: &destination
      - {name: name, in: path, required: true, schema: {type: string}}
    delete:
      summary: Remove a destination, and send nothing that still waits for it
      x-roles: [user, operator]
      responses:
        "200": {description: Done, content: {application/json: {schema: {type: object}}}}
        default: *error
  /v1/destinations/{name}/test:
    parameters: *destination
    post:
      summary: Send a test, once, and wait up to 25 s for its outcome
      x-roles: [user, operator]
      responses:
        "200":
          description: The test, also if it has failed
          content: {application/json: {schema: {$ref: "#/components/schemas/Notification"}}}
        default: *error
  /v1/notifications:
    get:
      summary: One page of notifications, the newest first. One's own; for operators, everyone's
      x-roles: [user, operator]
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [pending, sent, failed]}}
        - {name: user, in: query, schema: {type: string}}
        - {name: after, in: query, description: The `next` of the page before, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 1000}}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {type: object, required: [notifications, next], properties: {notifications: {type: array, items: {$ref: "#/components/schemas/Notification"}}, next: *maybe_text}}}}
        default: *error

  /v1/load:
    get:
      summary: Each site's load over time
      description: It is sampled each minute while the site is heard. Minutes are kept for 2 days, and their means by the hour for 400.
      x-roles: [user, operator]
      parameters:
        - {name: from, in: query, description: "By default a day before `to`. It is moved back to the start of its step", schema: {type: string}}
        - {name: to, in: query, description: By default now, schema: {type: string}}
        - {name: step_s, in: query, description: "Rounded up to minutes, or to hours if `from` is over 2 days ago. By default there are up to 300 steps, and at most 2,000", schema: {type: integer, minimum: 60}}
        - {name: site, in: query, schema: {type: string}}
      responses:
        "200":
          description: The means over each step. One without a sample is left out
          content:
            application/json:
              schema:
                type: object
                required: [from, to, step_s, sites]
                properties:
                  from: *time
                  to: *time
                  step_s: {type: integer}
                  sites:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        steps:
                          type: array
                          items:
                            type: object
                            properties:
                              start: *time
                              cpus: {type: number, description: On nodes that are not down}
                              cpus_busy: {type: number, description: "With any work, local or not"}
                              cpus_grid: {type: number, description: With the federation's jobs}
                              gpus: {type: number}
                              gpus_busy: {type: number}
                              jobs: {type: number, description: The federation's that run}
        default: *error
  /v1/sites:
    get:
      summary: All sites
      x-roles: [user, operator]
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [sites], properties: {sites: {type: array, items: {$ref: "#/components/schemas/Site"}}}}}}
        default: *error
    post:
      summary: Add a site
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}, description: {type: string}}}}}
      responses: &invitation_responses
        "200":
          description: An invitation, good once
          content:
            application/json:
              schema:
                type: object
                required: [name, invitation, expires_at]
                properties: {name: {type: string}, invitation: {type: string}, expires_at: *time}
        default: *error
  /v1/sites/{name}:
    parameters: &name
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      summary: One site, with its nodes
      x-roles: [user, operator]
      responses: &site_responses
        "200":
          description: The site
          content: {application/json: {schema: {$ref: "#/components/schemas/Site"}}}
        default: *error
    patch:
      summary: Change a site
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {description: {type: string}}}}}
      responses: *site_responses
    delete:
      summary: Remove a site that has no live attempt, and revoke its certificates
      x-roles: [operator]
      responses: *empty_responses
  /v1/sites/{name}/invite:
    parameters: *name
    post:
      summary: Another invitation, in place of any unused one. Its use revokes the site's earlier certificates
      x-roles: [operator]
      responses: *invitation_responses
  /v1/sites/{name}/revoke:
    parameters: *name
    post:
      summary: Revoke the site's certificates and invitations
      x-roles: [operator]
      responses: *site_responses
  /v1/sites/{name}/drain:
    parameters: *name
    post:
      summary: Give the site no new work
      x-roles: [operator]
      responses: *site_responses
  /v1/sites/{name}/resume:
    parameters: *name
    post:
      summary: End an operator's drain, or a pause
      x-roles: [operator]
      responses: *site_responses
  /v1/sites/{name}/abandon:
    parameters: *name
    post:
      summary: Give up on the attempts of a site that is unreachable or paused, so that they may run elsewhere
      x-roles: [operator]
      responses: *site_responses

  /v1/users:
    get:
      summary: All users
      x-roles: [operator]
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [users], properties: {users: {type: array, items: {$ref: "#/components/schemas/User"}}}}}}
        default: *error
    post:
      summary: Add a user
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}, role: &role {type: string, enum: [user, operator]}, description: {type: string}, account: {type: string}, home_site: {type: string}, shares: {type: integer}, reserve: &reserve {type: string, enum: ["default", "yes", "no"], description: Whether they may book}, max_reserved_cpu_hours: {type: integer}, max_waiting_jobs: {type: integer}, max_storage_mib: {type: integer}, max_connections: {type: integer}, max_request_rate: {type: integer}}}}}
      responses: *invitation_responses
  /v1/users/{name}:
    parameters: *name
    patch:
      summary: Change a user. The last operator cannot step down
      x-roles: [operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                role: *role
                description: {type: string}
                account: {type: string, description: What new jobs are charged to. Empty for none}
                home_site: {type: string, description: In place of their account's. Empty for none}
                shares: {type: integer}
                reserve: *reserve
                max_reserved_cpu_hours: &own_limit {type: integer, description: 0 means the federation's}
                max_waiting_jobs: *own_limit
                max_storage_mib: *own_limit
                max_connections: *own_limit
                max_request_rate: *own_limit
                grant: &grants {type: object, properties: {queue: {type: string}, account: {type: string}}}
                ungrant: *grants
      responses: &user_responses
        "200":
          description: The user
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: *error
    delete:
      summary: Remove a user who has no unfinished job and no reservation. A later user of that name inherits nothing
      x-roles: [operator]
      responses: *empty_responses
  /v1/users/{name}/invite:
    parameters: *name
    post:
      summary: Another invitation, in place of any unused one, for a further machine or after a revocation
      x-roles: [operator]
      responses: *invitation_responses
  /v1/users/{name}/revoke:
    parameters: *name
    post:
      summary: Revoke the user's certificates, invitations, sessions, tokens and identity rules, from the next request on
      x-roles: [operator]
      responses: *user_responses

  /v1/accounts:
    get:
      summary: All accounts
      x-roles: [operator]
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [accounts], properties: {accounts: {type: array, items: {$ref: "#/components/schemas/Account"}}}}}}
        default: *error
    post:
      summary: Add an account
      x-roles: [operator]
      requestBody: &account
        content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
      responses: &account_responses
        "200":
          description: The account
          content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
        default: *error
  /v1/accounts/{name}:
    parameters: *name
    patch:
      summary: Change the fields that are given, but not the name
      x-roles: [operator]
      requestBody: *account
      responses: *account_responses
    delete:
      summary: Remove an account that has no accounts, users or unfinished jobs
      x-roles: [operator]
      responses: *empty_responses
  /v1/queues:
    get:
      summary: All queues
      x-roles: [user, operator]
      responses:
        "200":
          description: By falling tier
          content: {application/json: {schema: {type: object, required: [queues], properties: {queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}}}}}
        default: *error
    post:
      summary: Add a queue
      x-roles: [operator]
      requestBody: &queue
        content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
      responses: &queue_responses
        "200":
          description: The queue
          content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}
        default: *error
  /v1/queues/{name}:
    parameters: *name
    patch:
      summary: Change the fields that are given, but not the name
      x-roles: [operator]
      requestBody: *queue
      responses: *queue_responses
    delete:
      summary: Remove a queue that is not the default and has no unfinished jobs
      x-roles: [operator]
      responses: *empty_responses
  /v1/licences:
    get:
      summary: All licences
      x-roles: [user, operator]
      responses:
        "200":
          description: By name
          content: {application/json: {schema: {type: object, required: [licences], properties: {licences: {type: array, items: {$ref: "#/components/schemas/Licence"}}}}}}
        default: *error
    post:
      summary: Add a licence. It needs a `name` and a `total`
      x-roles: [operator]
      requestBody: &licence
        content: {application/json: {schema: {$ref: "#/components/schemas/Licence"}}}
      responses: &licence_responses
        "200":
          description: The licence
          content: {application/json: {schema: {$ref: "#/components/schemas/Licence"}}}
        default: *error
  /v1/licences/{name}:
    parameters: *name
    patch:
      summary: Change the fields that are given, but not the name. Running jobs keep what they have
      x-roles: [operator]
      requestBody: *licence
      responses: *licence_responses
    delete:
      summary: Remove a licence that no unfinished job needs
      x-roles: [operator]
      responses: *empty_responses
  /v1/applications:
    get:
      summary: Every version of every application
      x-roles: [user, operator]
      responses:
        "200":
          description: By name, the oldest version first
          content: {application/json: {schema: {type: object, required: [applications], properties: {applications: {type: array, items: {$ref: "#/components/schemas/ApplicationVersion"}}}}}}
        default: *error
    post:
      summary: Add a version from its template. A repeat changes nothing. An error's `index` is its line, from 0
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [xml], properties: {xml: {type: string}, default: {type: boolean, description: Make it the default version}}}}}
      responses: &application_responses
        "200":
          description: The version
          content: {application/json: {schema: {$ref: "#/components/schemas/Application"}}}
        default: *error
  /v1/applications/{name}:
    parameters: *name
    get:
      summary: One version, or else the default one, with all that a form needs
      x-roles: [user, operator]
      parameters: &version
        - {name: version, in: query, schema: {type: string}}
      responses: *application_responses
    patch:
      summary: Choose the default version
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [default_version], properties: {default_version: {type: string}}}}}
      responses: *application_responses
    delete:
      summary: Remove one version, or else all. Jobs keep what was made of it
      x-roles: [operator]
      parameters: *version
      responses: *empty_responses
  /v1/applications/{name}/check:
    parameters: *name
    post:
      summary: Check a form's values before any file is sent, and say what the job would be
      x-roles: [user, operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {version: {type: string}, parameters: {$ref: "#/components/schemas/Values"}, request: {$ref: "#/components/schemas/Request"}, array: {type: string}}}}}
      responses:
        "200":
          description: Its recipe, its request with the template's resources, and the files to send for all its elements
          content: {application/json: {schema: {type: object, required: [application, request, inputs], properties: {application: {$ref: "#/components/schemas/Recipe"}, request: {$ref: "#/components/schemas/Request"}, inputs: {$ref: "#/components/schemas/Inputs"}}}}}
        default: *error
  /v1/shares:
    get:
      summary: The share tree, by the scheduler's own figures. Refused with `wrong_state` while none runs
      x-roles: [user, operator]
      responses:
        "200":
          description: Each node before those under it
          content:
            application/json:
              schema:
                type: object
                required: [shares, half_life_s, gpu_weight, memory_weight, value_weight]
                properties:
                  shares: {type: array, items: {$ref: "#/components/schemas/Share"}}
                  half_life_s: {type: integer}
                  gpu_weight: {type: number}
                  memory_weight: {type: number}
                  value_weight: {type: number, description: 0 while user value is off}
        default: *error

  /v1/usage:
    get:
      summary: What has been used, with running attempts so far. A user gets only their own
      x-roles: [user, operator]
      parameters:
        - {name: by, in: query, schema: {type: string, default: user}, description: "With commas: any of user, account, site and home, and one of day, month and year"}
        - {name: from, in: query, schema: {type: string}, description: "2026, 2026-03, 2026-03-01 or an ISO 8601 time. At first the start of the month that the report ends in"}
        - {name: to, in: query, schema: {type: string}, description: "Likewise. A year, month or day is included. At first today"}
        - {name: zone, in: query, schema: {type: string}, description: At first the setting `accounting.zone`}
        - {name: user, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}, description: With the accounts under it}
        - {name: site, in: query, schema: {type: string}}
      responses:
        "200":
          description: At most 100,000 rows, by period and then by name. What has no usage has no row
          content:
            application/json:
              schema:
                type: object
                required: [from, to, zone, by, currency, usage, total]
                properties:
                  from: {type: string, format: date-time}
                  to: {type: string, format: date-time, description: The first moment after it}
                  zone: {type: string}
                  by: {type: array, items: {type: string}}
                  currency: {type: string, nullable: true}
                  usage: {type: array, items: {$ref: "#/components/schemas/Usage"}}
                  total: {$ref: "#/components/schemas/Usage"}
        default: *error
  /v1/budgets:
    get:
      summary: The accounts' budgets. A user gets those that cover an account of theirs
      x-roles: [user, operator]
      responses:
        "200":
          description: By name. Amounts are decimal
          content:
            application/json:
              schema:
                type: object
                required: [budgets, currency]
                properties:
                  currency: {type: string, nullable: true}
                  budgets:
                    type: array
                    items:
                      type: object
                      properties:
                        account: {type: string}
                        budget: {type: string}
                        period: {type: string, enum: [total, month, year]}
                        spent: {type: string}
                        remaining: {type: string}
                        exhausted: {type: boolean}
                        renews_at: {type: string, format: date-time, nullable: true}
        default: *error
  /v1/prices:
    get:
      summary: The prices in force. A user gets those that can apply to them
      x-roles: [user, operator]
      responses: &price_responses
        "200":
          description: Amounts are decimal. An account or a site that is null stands for any
          content:
            application/json:
              schema:
                type: object
                required: [prices, currency]
                properties:
                  currency: {type: string, nullable: true}
                  prices:
                    type: array
                    items:
                      type: object
                      properties:
                        account: {type: string, nullable: true}
                        site: {type: string, nullable: true}
                        cpu_hour: {type: string}
                        gpu_hour: {type: string}
                        since: {type: string, format: date-time}
        default: *error
    put:
      summary: Set a price for attempts that start from now on. An amount that is left out stays, and is 0 at first
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {account: {type: string}, site: {type: string}, cpu_hour: {type: string}, gpu_hour: {type: string}}}}}
      responses: *price_responses
    delete:
      summary: End a price
      x-roles: [operator]
      parameters:
        - {name: account, in: query, schema: {type: string}}
        - {name: site, in: query, schema: {type: string}}
      responses: *price_responses
  /v1/value:
    get:
      summary: The criteria of user value, and what they make of each user
      x-roles: [operator]
      responses: &value_responses
        "200":
          description: The goal first, and each criterion before those under it. Users are by name
          content:
            application/json:
              schema:
                type: object
                required: [weight, criteria, users]
                properties:
                  weight: {type: number, description: The setting `value.weight`}
                  criteria:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        parent: {type: string, nullable: true}
                        depth: {type: integer, description: 0 for the goal}
                        weight: {type: number, description: Its part of the goal}
                        consistency_ratio: {type: number, nullable: true, description: Of its matrix. Null for a leaf}
                        better: {type: string, nullable: true, enum: [higher, lower, null], description: Of a leaf}
                        source: {type: string, nullable: true, enum: [accounting, import, null]}
                  users:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        measures: &by_criterion {type: object, additionalProperties: {type: number}}
                        scores: {type: object, additionalProperties: {type: number}, description: From 0 to 1 for each leaf}
                        value: {type: number}
                        favour: {type: number}
        default: *error
  /v1/value/criteria:
    put:
      summary: Replace the criteria. Comparisons with a consistency ratio above 0.1 are refused
      x-roles: [operator]
      requestBody: &sheet
        content: {application/json: {schema: {type: object, required: [csv], properties: {csv: {type: string, description: As in user-value.md}, dry_run: {type: boolean}}}}}
      responses: *value_responses
  /v1/value/scores:
    put:
      summary: Replace the users' or the accounts' measures for the criteria that the sheet has
      x-roles: [operator]
      requestBody: *sheet
      responses:
        "200":
          description: What was read
          content:
            application/json:
              schema:
                type: object
                required: [kind, imported, ignored, scores]
                properties:
                  kind: {type: string, enum: [user, account]}
                  imported: {type: array, items: {type: string}, description: Criteria}
                  ignored: {type: array, items: {type: string}, description: Other headings}
                  scores: {type: object, additionalProperties: *by_criterion, description: By name}
        default: *error

  /v1/health:
    get:
      summary: Whether this process serves. It does not use the database
      x-roles: [nobody, user, operator, site]
      responses:
        "200":
          description: It does
          content:
            application/json:
              schema: {type: object, required: [alive], properties: {alive: {type: boolean}}}
        default: *error
  /v1/ready:
    get:
      summary: Whether this process can use the database. If not, the status is 503
      x-roles: [nobody, user, operator, site]
      responses:
        "200":
          description: It can
          content:
            application/json:
              schema: {type: object, required: [ready], properties: {ready: {type: boolean}}}
        default: *error
  /v1/metrics:
    get:
      summary: The metrics of monitoring.md. A token of the scope `monitor` may read them
      x-roles: [operator]
      responses:
        "200":
          description: In Prometheus's text format
          content:
            text/plain; version=0.0.4; charset=utf-8:
              schema: {type: string}
        default: *error
  /v1/audit:
    get:
      summary: The audit log, the newest first. audit.md explains the fields
      x-roles: [operator]
      parameters:
        - {name: kind, in: query, schema: &audit_kind {type: string, enum: [action, refusal]}}
        - {name: outcome, in: query, schema: &audit_outcome {type: string, enum: [unknown, done, failed, refused]}}
        - {name: actor, in: query, schema: {type: string}}
        - {name: address, in: query, schema: {type: string}}
        - {name: search, in: query, schema: {type: string}, description: "Part of the action, request, owners or cause, in any case"}
        - {name: from, in: query, schema: *time}
        - {name: to, in: query, schema: *time}
        - {name: after, in: query, schema: {type: string}, description: The `next` of the page before}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [records, next]
                properties:
                  next: {type: string, nullable: true}
                  records:
                    type: array
                    items:
                      type: object
                      required: [id, at, kind, actor, credential, address, action, request, owners, outcome, cause, count, last_at]
                      properties:
                        id: {type: string}
                        at: *time
                        kind: *audit_kind
                        actor: {type: string, nullable: true}
                        credential: {type: string, nullable: true}
                        address: {type: string, nullable: true}
                        action: {type: string, nullable: true}
                        request: {type: object, nullable: true, additionalProperties: true}
                        owners: {type: array, items: {type: string}}
                        outcome: *audit_outcome
                        cause: {type: string, nullable: true}
                        count: {type: integer}
                        last_at: *time
        default: *error
  /v1/authorities:
    get:
      summary: The outside certificate authorities (outside-certificates.md)
      x-roles: [operator]
      responses:
        "200":
          description: By name
          content:
            application/json:
              schema:
                type: object
                required: [authorities]
                properties:
                  authorities:
                    type: array
                    items:
                      type: object
                      required: [name, certificates]
                      properties:
                        name: {type: string}
                        certificates: &outside_certificates
                          type: array
                          items:
                            type: object
                            required: [fingerprint, subject, issuer, subjects, state, expires_at, crl_issued_at, crl_expires_at, revoked]
                            properties:
                              fingerprint: {type: string}
                              subject: {type: string}
                              issuer: {type: string}
                              subjects: &signing_policy {type: array, nullable: true, maxItems: 1000, items: {type: string}, description: "Patterns of the subjects that it may certify, such as /DC=org/*; null for any"}
                              state: {type: string, enum: [trusted, no_crl, stale_crl, expired]}
                              expires_at: *time
                              crl_issued_at: {type: string, format: date-time, nullable: true}
                              crl_expires_at: {type: string, format: date-time, nullable: true}
                              revoked: {type: integer, nullable: true, description: How many its list names}
        default: *error
    post:
      summary: Trust an outside authority. It takes a certificate of the federation
      x-roles: [operator]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, certificates]
              properties:
                name: {type: string}
                certificates: &given_certificates
                  type: array
                  maxItems: 1000
                  description: Roots, and intermediates whose issuers are among them
                  items: {type: object, required: [pem], properties: {pem: {type: string}, subjects: *signing_policy}}
                crls: &given_crls {type: array, maxItems: 2000, items: {type: string}, description: Revocation lists in PEM}
      responses: &outside_authority
        "200":
          description: The authority as it is now
          content:
            application/json:
              schema:
                type: object
                required: [name, address, certificates, skipped]
                properties:
                  address: {type: string, description: "The federation's, for `grid login`"}
                  name: {type: string}
                  certificates: *outside_certificates
                  skipped:
                    type: array
                    description: The lists that were not taken, by their place in `crls`
                    items: {type: object, required: [index, reason], properties: {index: {type: integer}, reason: {type: string}}}
        default: *error
  /v1/authorities/{name}:
    parameters: *name
    put:
      summary: Replace its certificates. Those that stay keep their lists. It takes a certificate of the federation
      x-roles: [operator]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [certificates], properties: {certificates: *given_certificates, crls: *given_crls}}
      responses: *outside_authority
    delete:
      summary: Stop trusting it, and remove its identity rules
      x-roles: [operator]
      responses:
        "200":
          description: It is removed
          content:
            application/json:
              schema: {type: object}
        default: *error
  /v1/authorities/{name}/crls:
    parameters: *name
    post:
      summary: Take later revocation lists
      x-roles: [operator]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [crls], properties: {crls: *given_crls}}
      responses: *outside_authority
  /v1/recovery:
    get:
      summary: The last restore, and what the sites had run since its backup
      x-roles: [operator]
      parameters:
        - {name: after, in: query, schema: {type: string}, description: The `next` of the page before}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 5000}}
      responses:
        "200":
          description: A page of the runs, by job
          content:
            application/json:
              schema:
                type: object
                required: [recovery, runs, next]
                properties:
                  recovery:
                    type: object
                    nullable: true
                    required: [since, began_at, compared_at, first_job, awaited]
                    properties:
                      since: *time
                      began_at: *time
                      compared_at: {type: string, format: date-time, nullable: true}
                      first_job: {type: string, description: The first id that is given afterwards}
                      awaited: {type: array, items: {type: string}, description: Names of sites}
                  runs:
                    type: array
                    items:
                      type: object
                      required: [token, job, attempt, user, site, outcome, finished_at, verdict]
                      properties:
                        token: {type: string}
                        job: {type: string}
                        attempt: {type: integer}
                        user: {type: string, nullable: true}
                        site: {type: string}
                        outcome: {type: string, nullable: true, description: Null if it was live}
                        finished_at: {type: string, format: date-time, nullable: true}
                        verdict: {type: string, nullable: true, enum: [kept, held, unknown_job, superseded, null]}
                  next: {type: string, nullable: true}
        default: *error
  /v1/status:
    get:
      summary: Which scheduler leads, and what is unhealthy
      x-roles: [operator]
      responses:
        "200":
          description: The centre's state
          content:
            application/json:
              schema:
                type: object
                required: [healthy, leader, urls, services, database, sites, problems]
                properties:
                  healthy: {type: boolean, description: There are no problems}
                  leader: {type: string, nullable: true, description: The name of a service}
                  urls: {type: array, items: {type: string}}
                  services:
                    type: array
                    items:
                      type: object
                      required: [name, kind, state, host, pid, version, started_at, heard_at]
                      properties:
                        name: {type: string}
                        kind: {type: string, enum: [api, scheduler]}
                        state: {type: string, enum: [leading, standby, serving, silent]}
                        host: {type: string}
                        pid: {type: integer}
                        version: {type: string}
                        started_at: *time
                        heard_at: *time
                  database:
                    type: object
                    required: [version, synchronous, replicas, backed_up_at]
                    properties:
                      version: {type: string}
                      synchronous: {type: boolean, description: Commits wait for a replica}
                      replicas: {type: integer}
                      backed_up_at: *time
                  sites: {type: object, description: How many are in each state, additionalProperties: {type: integer}}
                  problems:
                    type: array
                    items:
                      type: object
                      required: [kind, name, message]
                      properties:
                        kind: {type: string, enum: [api, scheduler, database, recovery, site, mail]}
                        name: {type: string, nullable: true}
                        message: {type: string}
        default: *error
  /v1/settings:
    get:
      summary: The live settings
      x-roles: [operator]
      responses:
        "200":
          description: By key
          content: {application/json: {schema: {type: object, required: [settings], properties: {settings: {type: array, items: {$ref: "#/components/schemas/Setting"}}}}}}
        default: *error
  /v1/settings/{name}:
    parameters: *name
    get:
      summary: One setting
      x-roles: [operator]
      responses: &setting_responses
        "200":
          description: The setting
          content: {application/json: {schema: {$ref: "#/components/schemas/Setting"}}}
        default: *error
    put:
      summary: Change a setting
      x-roles: [operator]
      requestBody:
        content: {application/json: {schema: {type: object, required: [value], properties: {value: {type: string}}}}}
      responses: *setting_responses

  /v1/gateway/hello:
    post:
      summary: Begin a session
      x-roles: [site]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [protocol, adapter, journal]
              properties:
                protocol: &protocol {type: integer, enum: [1]}
                adapter: {type: string}
                version: {type: string, description: The gateway's release}
                journal: {type: string, description: "The journal's id: 32 hex digits"}
                epoch: {type: integer, description: 0 for a new journal}
                after: {type: integer, description: The last order in the journal}
      responses:
        "200":
          description: The session
          content:
            application/json:
              schema:
                type: object
                required: [protocol, site, session, epoch, after, paused, attempts]
                properties:
                  protocol: *protocol
                  site: {type: string}
                  session: {type: integer}
                  epoch: {type: integer}
                  after: {type: integer}
                  paused: {type: boolean}
                  history_since: {type: string, format: date-time, nullable: true, description: The centre was restored}
                  attempts: *texts
                  time: *time
                  resumes: {type: integer}
        default: *error
  /v1/gateway/orders:
    post:
      summary: Wait for orders
      x-roles: [site]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [protocol, session, after]
              properties:
                protocol: *protocol
                session: {type: integer}
                after: {type: integer}
                wait_s: {type: integer, maximum: 25, description: The centre may answer sooner}
      responses:
        "200":
          description: At most 200 orders
          content:
            application/json:
              schema:
                type: object
                required: [protocol, number, orders]
                properties:
                  protocol: *protocol
                  number: {type: integer}
                  orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
                  parts: {type: array, description: "All of the site's, if any has changed", items: {$ref: "#/components/schemas/PartOrder"}}
                  time: *time
                  resumes: {type: integer}
        default: *error
  /v1/gateway/report:
    post:
      summary: Say what changed
      x-roles: [site]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [protocol, session, number]
              properties:
                protocol: *protocol
                session: {type: integer}
                number: {type: integer, minimum: 1}
                time: *time
                stopping: {type: boolean}
                status: {$ref: "#/components/schemas/SiteStatus"}
                all_nodes: {type: boolean}
                nodes: &nodes {type: array, items: {$ref: "#/components/schemas/Node"}}
                attempts: {type: array, maxItems: 500, items: {$ref: "#/components/schemas/AttemptStatus"}}
                parts: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/PartStatus"}}
      responses: *empty_responses
  /v1/gateway/output:
    post:
      summary: Live output of a followed attempt
      x-roles: [site]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [protocol, token, follow]
              properties:
                protocol: *protocol
                token: {type: string}
                follow: {type: integer, description: From the order}
                stdout_offset: {type: integer}
                stdout: *bytes
                stderr_offset: {type: integer}
                stderr: *bytes
                caught_up: {type: boolean}
      responses:
        "200":
          description: What the centre has now
          content: {application/json: {schema: {type: object, required: [stdout_size, stderr_size], properties: {stdout_size: {type: integer}, stderr_size: {type: integer}}}}}
        default: *error
  /v1/gateway/history:
    post:
      summary: A page of what the site has run, for a centre that was restored
      x-roles: [site]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [protocol, session]
              properties:
                protocol: *protocol
                session: {type: integer}
                last: {type: boolean}
                runs:
                  type: array
                  maxItems: 2000
                  items:
                    type: object
                    required: [token, job]
                    properties:
                      token: {type: string}
                      job: {type: string}
                      attempt: {type: integer}
                      user: {type: string}
                      started: {type: boolean}
                      outcome: {type: string, description: Of one whose end the centre had acknowledged}
                      at: *time
                      cancelled: {type: boolean}
                      name: {type: string, description: Required without an outcome}
                      request: {type: object, description: Required without an outcome}
      responses: *empty_responses
  /v1/gateway/leave:
    post:
      summary: Leave the federation. Refused with `wrong_state` while the site has live attempts
      x-roles: [site]
      responses: *empty_responses

  /:
    get:
      summary: The portal (portal.md)
      x-roles: [nobody, user, operator, site]
      responses: &portal_responses
        "200":
          description: The file, with an `ETag`
          content: {text/html; charset=utf-8: {}, text/css; charset=utf-8: {}, text/javascript; charset=utf-8: {}, image/svg+xml: {}}
        "304": {description: "`If-None-Match` has its `ETag`"}
        default: *error
  /portal/{name}:
    parameters: *name
    get:
      summary: A file of the portal. Their names may change with any release
      x-roles: [nobody, user, operator, site]
      responses: *portal_responses
  /portal/pages/{name}:
    parameters: *name
    get:
      summary: The script of one of the portal's pages
      x-roles: [nobody, user, operator, site]
      responses: *portal_responses

components:
  responses:
    Error:
      description: A refusal or failure
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {$ref: "#/components/schemas/Error"}}}}}
    Certificate:
      description: The caller's certificate
      content:
        application/json:
          schema:
            type: object
            required: [name, certificate]
            properties: {name: {type: string}, certificate: {type: string}}
  schemas:
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string}
        detail: *maybe_text
        hint: *maybe_text
        index: {type: integer}
    Token:
      type: object
      required: [name, scope, created_at, expires_at, used_at]
      properties:
        name: {type: string}
        scope: *scope
        state: {type: string, enum: [active, expired]}
        token: {type: string}
        created_at: *time
        expires_at: *time
        used_at: {type: string, format: date-time, nullable: true, description: To the minute}
    Provider:
      type: object
      properties:
        name: {type: string}
        title: {type: string}
        issuer: {type: string}
        client_id: {type: string}
        client_secret: {type: string, writeOnly: true}
        has_client_secret: {type: boolean, readOnly: true}
        scopes: {type: string, nullable: true, description: Unset means "openid email profile"}
        authorities: {type: string, nullable: true, description: "PEM, to verify its server with in place of the system's"}
        sign_in_url: {type: string, readOnly: true}
        redirect_uri: {type: string, readOnly: true, description: To register at the provider}
        address: *address
    Identity:
      type: object
      required: [user, value]
      properties:
        id: {type: string, readOnly: true}
        user: {type: string}
        provider: *maybe_text
        authority: *maybe_text
        claim: {type: string, default: sub, description: "Of the provider's ID token. For an authority always `sub`, the certificate's subject"}
        value: {type: string}
        created_at: *time
    State:
      type: string
      enum: [pending, held, dispatched, running, suspended, completed, failed, timeout, cancelled]
    Outcome:
      type: string
      nullable: true
      enum: [completed, failed, timeout, out_of_memory, cancelled, evicted, lost, withdrawn, refused, deferred, null]
    Request:
      type: object
      properties:
        nodes: {type: integer, nullable: true, description: Unstated means as many as the tasks need}
        tasks: {type: integer, description: "At first one for each node, or `tasks_per_node` for each"}
        tasks_per_node: &maybe_number {type: integer, nullable: true}
        cpus_per_task: {type: integer, description: "Unstated means the queue's default for a job of one task, and else 1"}
        cpus: {type: integer, readOnly: true, description: Over all nodes}
        memory_mib: {type: integer, nullable: true, description: Unstated means the site's memory for each CPU}
        memory_per: {type: string, enum: [node, cpu, gpu], default: node}
        gpus: {type: integer, default: 0}
        gpus_per: {type: string, enum: [node, task, job], default: node}
        time_s: *maybe_number
        exclusive: {type: boolean}
        in_place: {type: string, nullable: true, description: "The absolute folder to run in, as the submitter sees it"}
        storage: {type: object, additionalProperties: {type: string}, description: "For each storage that has that folder, its relative path there. The site must share one"}
        sites: *texts
        exclude_sites: *texts
        reservation: {type: string, nullable: true, description: The id of the one to run in}
        features: {type: array, items: {type: string}, description: "NAME or NAME=VALUE, which the site must have"}
        counters: {type: object, additionalProperties: {type: integer}, description: "What it uses up of the site's own counters. Sizes are in MiB"}
        licences: {type: object, additionalProperties: {type: integer}, description: "How many it holds of the federation's licences"}
        datasets: {type: array, items: {type: string}, description: Which the site must have}
        origins: {type: array, items: {type: string}, description: "Of its URLs, which the site must allow. The centre sets them from `urls`"}
        application: {type: string, description: "NAME/VERSION, which the site must have. A template sets it"}
    ApplicationVersion:
      type: object
      required: [name, version, title, default, created_at, sites]
      properties:
        name: {type: string}
        version: {type: string}
        title: {type: string, nullable: true}
        default: {type: boolean}
        created_at: {type: string, format: date-time}
        sites: {type: array, items: {type: string}, description: Where it is installed}
    Application:
      allOf:
        - {$ref: "#/components/schemas/ApplicationVersion"}
        - type: object
          description: But for `parameters`, an object has the attributes of its element in docs/applications.md
          required: [help, parameters, resources, steps, xml]
          properties:
            help: {type: string, nullable: true}
            parameters: {type: array, items: {$ref: "#/components/schemas/Parameter"}}
            resources: &attributes {type: object, additionalProperties: {type: string}}
            licences: &elements {type: array, items: *attributes}
            inputs: {type: array, items: {<<: *attributes, properties: {optional: {type: boolean}}}}
            outputs: {type: array, items: {<<: *attributes, properties: {required: {type: boolean}}}}
            env: *elements
            steps: {type: array, items: {<<: *attributes, properties: {args: *elements, fail_on: *elements, require: *elements}}}
            site_commands: {type: array, items: {<<: *attributes, properties: {env: *elements, programs: &programs {type: array, items: {<<: *attributes, properties: {command: *texts}}}}}}
            xml: {type: string}
    Parameter:
      type: object
      required: [name, type, required, repeat]
      properties:
        name: {type: string}
        type: {type: string, enum: [integer, number, text, choice, flag, file, folder]}
        label: {type: string}
        help: {type: string}
        unit: {type: string}
        required: {type: boolean}
        repeat: {type: boolean, description: It takes a list}
        default: &scalar {anyOf: [{type: string}, {type: integer}, {type: number}, {type: boolean}]}
        min: &amount {anyOf: [{type: integer}, {type: number}]}
        max: *amount
        choices: *texts
        pattern: {type: string, description: A POSIX extended regular expression for the whole text}
        extension: {type: string}
        allow_options: {type: boolean, description: The text may begin with a dash}
    Values:
      type: object
      description: By the parameters' names. Any may be given as a string. A file or folder is a path in the job's files
      additionalProperties: {anyOf: [*scalar, {type: array, items: *scalar}]}
    Inputs:
      type: array
      items: {type: object, required: [path, optional], properties: {path: {type: string}, optional: {type: boolean}, type: {type: string, enum: [file, folder]}}}
    Recipe:
      type: object
      description: >
        A client gives only `name`, `version` and `parameters`, and the centre adds the rest. In
        commands, variables and paths, ${job.NAME} is left for the site, and $$ is a dollar sign.
      required: [name]
      properties:
        name: {type: string}
        version: {type: string, description: Unstated means the default one}
        parameters: {$ref: "#/components/schemas/Values"}
        inputs: {$ref: "#/components/schemas/Inputs"}
        env: *texts
        steps: {type: array, items: {type: object, properties: {command: *texts, folder: {type: string}, stdin: {type: string}, fail_on: *elements, require: *elements}}}
        outputs: {type: array, items: {type: string}, description: Those that are required}
        site_commands: {type: array, items: {type: object, properties: {name: {type: string}, env: *texts, programs: *programs}}}
    Notify:
      type: object
      required: ["on"]
      properties:
        "on": {type: array, items: {type: string, enum: [begin, end, fail, timeout, requeue]}}
        to: {type: array, maxItems: 10, items: {type: string}, description: "Mail addresses, in place of the user's own. One that is not allowed is dropped, with a note"}
    Destination:
      type: object
      required: [name, kind, to, about, created_at, failure]
      properties:
        name: {type: string}
        kind: {type: string, enum: [mail, webhook]}
        to: {type: string}
        about: *about
        created_at: *time
        failure: {type: string, nullable: true, description: "Why the latest try has failed, if it has"}
        secret: {type: string, nullable: true, description: Only in the reply that adds it}
    Notification:
      type: object
      required: [id, user, kind, to, state, summary, tries, failure, created_at, next_try_at, finished_at]
      properties:
        id: {type: string, description: "A webhook's `webhook-id`, or the start of a mail's Message-ID"}
        user: {type: string}
        kind: {type: string, enum: [mail, webhook]}
        to: {type: string, description: "Of another user's URL, only the origin"}
        state: {type: string, enum: [pending, sent, failed]}
        summary: {type: string}
        tries: {type: integer}
        failure: {type: string, nullable: true, description: "Why the latest try has failed, if it has"}
        created_at: *time
        next_try_at: *time
        finished_at: *time
    Spec:
      type: object
      description: It needs either `command` or `application`
      properties:
        application: {$ref: "#/components/schemas/Recipe"}
        key: {type: string, description: A repeat by the same user returns the same job}
        name: {type: string}
        queue: {type: string}
        account: {type: string}
        request: {$ref: "#/components/schemas/Request"}
        priority: {type: integer, description: Among one's own jobs the higher goes first}
        hold: {type: boolean}
        requeue: {type: boolean, default: true}
        retries: {type: integer, maximum: 100, description: "How often it runs again after it fails, times out or runs out of memory"}
        array: {type: string, example: "1-99:2,200", description: "Its indices, from 0 to 4,000,000, in at most 100,000 ranges"}
        array_limit: {type: integer, description: The most elements at sites at once. 0 means no limit}
        dependencies:
          type: array
          maxItems: 10000
          items:
            type: object
            description: Names its parent by just one of `job`, `name` and `position`.
            required: [type]
            properties:
              type: &dependency_type {type: string, enum: [afterok, afterany, afternotok, after, aftercorr]}
              job: {type: string, example: "42_7"}
              name: {type: string, description: "The user's unfinished jobs of that name, or else their latest"}
              position: {type: integer, description: "An earlier job of the same batch, from 0"}
        parent_inputs:
          type: array
          description: Jobs whose results it is given. Each implies `afterok`, unless a dependency on that job is given
          items: {type: object, properties: {job: {type: string}, position: {type: integer}}}
        command: {type: array, items: {type: string}, description: With a script its name and arguments}
        script: {type: string}
        script_base64: {type: string, format: byte, description: For a script that is not UTF-8}
        dialect: {type: string, enum: [none, slurm, pbs, lsf, sge]}
        shell: {type: string, description: "Runs the script, whatever its first line says"}
        setup: {type: array, items: {type: string}, description: "SITE:LINE, to run first at that site; the site * is every one"}
        ranks_per_node: {type: integer, description: "Lines for each node in a PBS node file, if not one for each task"}
        append_output: {type: boolean, description: "A job in place adds to the files named for its streams"}
        env: {type: object, additionalProperties: {type: string}}
        notify: {$ref: "#/components/schemas/Notify"}
        abandon_after_s: {type: integer, description: "It restarts elsewhere once its site has been unreachable so long"}
        checkpoint:
          type: object
          required: [files]
          properties:
            files: {type: array, maxItems: 100, items: {type: string}, description: "Globs. One that matches a folder takes all in it"}
            signal: {type: string, default: USR1, description: Asks for a checkpoint}
            grace_s: {type: integer, default: 300, maximum: 3600, description: How long a migration waits for it}
        warning_signal: {type: string, description: Sent `warning_s` seconds before the time limit}
        warning_s: {type: integer}
        inputs: {type: string, description: A file set of the caller's}
        stage_out: *texts
        urls:
          type: array
          maxItems: 1000
          description: Files that its site moves; see transfers.md. A URL's user, password and query are moved to `credentials`.
          items:
            type: object
            required: [direction, path, url]
            properties:
              direction: {type: string, enum: [in, out]}
              path: {type: string, description: "In the job's folder; going out, a glob"}
              url: {type: string}
              sha256: {type: string}
              endpoint: {type: string}
              region: {type: string}
              host_key: {type: string, description: Lines of TYPE BASE64}
              authority: {type: string, description: PEM}
              has_credentials: {type: boolean, description: Set by the centre}
        credentials:
          type: array
          description: For `urls`, by position. Only the job's site is ever given them.
          items: {type: object, nullable: true, properties: {user: {type: string}, password: {type: string}, token: {type: string}, query: {type: string}, access_key: {type: string}, secret_key: {type: string}, session_token: {type: string}, ssh_key: {type: string}, passphrase: {type: string}}}
        submit_dir: {type: string}
        stdout_name: {type: string}
        stderr_name: {type: string}
    Job:
      type: object
      required: [id, name, user, account, queue, state, reason, site, exit_code, signal, request, priority, submitted_at, started_at, finished_at]
      properties:
        id: {type: string}
        name: {type: string}
        user: {type: string}
        account: *maybe_text
        queue: {type: string}
        state: {$ref: "#/components/schemas/State"}
        reason: *maybe_text
        site: *maybe_text
        exit_code: *maybe_number
        signal: *maybe_number
        request: {$ref: "#/components/schemas/Request"}
        priority: {type: integer}
        submitted_at: *time
        started_at: *time
        finished_at: *time
        expired_at: {<<: *time, description: "When its results, inputs, script and variables were removed"}
        outputs: {type: string, nullable: true, description: The file set of a final job's last attempt}
        array:
          type: object
          nullable: true
          description: >-
            Null but for a whole array, whose `state` is final only when all its elements are, and `completed` only if
            all have completed. Its element `42_7` answers on every route of a job.
          required: [indices, limit, size, counts]
          properties:
            indices: {type: string}
            limit: *maybe_number
            size: {type: integer}
            counts: {type: object, additionalProperties: {type: integer}, description: "By state, without those that have none"}
        dependencies:
          type: array
          nullable: true
          description: As they stand now. Null for an element in a list
          items:
            type: object
            required: [type, job, standing, files]
            properties:
              type: *dependency_type
              job: {type: string}
              standing: {type: string, enum: [waiting, met, broken]}
              files: {type: boolean, description: The job is given that parent's results}
    JobDetails:
      allOf:
        - $ref: "#/components/schemas/Job"
        - type: object
          required: [spec, outputs, attempts, history]
          properties:
            spec: {$ref: "#/components/schemas/Spec"}
            checkpoint:
              type: object
              nullable: true
              description: The one that it would resume from
              required: [attempt, number]
              properties:
                attempt: {type: integer}
                number: {type: integer, description: From 1 in each attempt}
            checkpointed_at: *time
            attempts:
              type: array
              items:
                type: object
                required: [number, site, local_id, outcome]
                properties:
                  number: {type: integer}
                  token: {type: string}
                  site: {type: string}
                  local_id: *maybe_text
                  nodes: *maybe_text
                  outcome: {$ref: "#/components/schemas/Outcome"}
                  exit_code: *maybe_number
                  signal: *maybe_number
                  message: *maybe_text
                  output_error: *maybe_text
                  checkpoint_error: *maybe_text
                  peak_memory_kib: *maybe_number
                  cpu_ms: *maybe_number
                  dispatched_at: *time
                  started_at: *time
                  finished_at: *time
            history:
              type: array
              items:
                type: object
                required: [at, event, state]
                properties:
                  at: *time
                  event: {type: string}
                  state: {$ref: "#/components/schemas/State"}
                  actor: {type: string, nullable: true, description: The user or site that caused it}
                  detail: *maybe_text
    Reservation:
      type: object
      description: "`start`, `end` and `parts` are those of the open or the next window, or else of the last."
      required: [id, state, start, end, parts]
      properties:
        id: {type: string}
        name: *maybe_text
        user: {type: string}
        account: *maybe_text
        state: {type: string, enum: [pending, confirmed, active, degraded, deleting, deleted, ended, refused]}
        reason: {type: string, nullable: true, description: "What is missing, or why it was refused"}
        refusal: {nullable: true, allOf: [{$ref: "#/components/schemas/Error"}], description: "Of the booking, or of the last change"}
        busy: {type: boolean, description: "A booking, change or deletion is undecided"}
        releasing: {type: boolean, description: A site has yet to let go of a part that is over}
        start: *time
        end: *time
        duration_s: {type: integer}
        zone: {type: string}
        repeat: {type: string, nullable: true, enum: [daily, weekly, null]}
        insist: {type: boolean}
        shared_users: *texts
        shared_accounts: *texts
        created_at: *time
        parts:
          type: array
          items:
            type: object
            required: [site, cpus, enforced_by]
            properties:
              site: {type: string}
              cpus: {type: integer}
              memory_mib: {type: integer}
              gpus: {type: integer}
              enforced_by: {type: string, enum: [site, federation]}
              trouble: {type: string, nullable: true, description: What is missing of it}
              nodes_asked: {type: integer, nullable: true, description: Null if any number will do}
              nodes: &booked_nodes
                type: array
                items: {type: object, properties: {name: {type: string}, cpus: {type: integer}, memory_mib: {type: integer}, gpus: {type: integer}}}
    ReservationDetails:
      allOf:
        - $ref: "#/components/schemas/Reservation"
        - type: object
          required: [windows, history]
          properties:
            windows: {type: array, items: {type: object, properties: {start: *time, end: *time, sites: *texts, trouble: *maybe_text}}}
            history: {type: array, items: {type: object, properties: {at: *time, event: {type: string}, actor: *maybe_text, detail: *maybe_text}}}
    File:
      type: object
      properties:
        kind: {type: string, enum: [file, folder, stdout, stderr], default: file}
        path: {type: string, description: Relative. Absent for stdout and stderr}
        size: {type: integer}
        modified: {type: integer, description: Seconds since 1970}
        executable: {type: boolean}
        chunks: {type: array, items: {type: string}, description: The SHA-256 of each MiB}
    NewFileSet:
      type: object
      required: [files]
      properties:
        files: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/File"}}
        chunks: {type: array, maxItems: 64, items: *bytes, description: Small contents that save an upload}
    Node:
      type: object
      required: [name, cpus]
      properties:
        name: {type: string}
        state: {type: string, enum: [up, drained, reserved, down], default: up}
        cpus: {type: integer}
        cpus_free: {type: integer}
        memory_mib: {type: integer}
        memory_mib_free: {type: integer}
        gpus: {type: integer}
        gpus_free: {type: integer}
        partitions: {type: integer, description: "In reports only: bit i says that it is in the offer's partition i. 0 means all"}
        uses:
          description: "In reports only: what takes the node's room now, and what is reserved of it later"
          type: array
          maxItems: 10000
          items:
            type: object
            properties:
              token: {type: string, description: If it is an attempt of Gridspan's}
              from: {type: string, format: date-time, description: For a reservation}
              until: {type: string, format: date-time, description: Absent if it has no limit}
              cpus: {type: integer}
              memory_mib: {type: integer}
              gpus: {type: integer}
    Offer:
      type: object
      description: The terms on which a site takes the grid's jobs. A limit that is null is not set.
      properties:
        max_waiting: {type: integer, description: Attempts that may wait in its own queue}
        max_jobs: *maybe_number
        max_cpus: *maybe_number
        node_cpus: {type: integer, nullable: true, description: 'With `max_cpus`: those of its largest node, which is what each node of an exclusive job counts for'}
        users: {type: array, items: {type: string}, description: "If this or `accounts` names any, a job must match one of them"}
        accounts: *texts
        denied_users: *texts
        applications: {type: array, items: {type: string}, description: "NAME for every version, or NAME/VERSION"}
        features: *texts
        urls: {type: object, description: "Which URLs jobs may stage; see transfers.md", properties: {schemes: *texts, hosts: *texts, denied_hosts: *texts, networks: *texts, denied_networks: *texts}}
        storage: {type: object, additionalProperties: {type: string}, description: "The folder of each storage that submitters mount too, by name"}
        datasets:
          type: array
          description: Those whose folders are there
          items: {type: object, required: [name, folder], properties: {name: {type: string}, folder: {type: string}, size_mib: *maybe_number}}
        partitions:
          type: array
          maxItems: 63
          items: {type: object, properties: {name: {type: string}, max_time_s: *maybe_number, max_nodes: *maybe_number, max_cpus: *maybe_number, queues: {type: array, items: {type: string}, description: The grid's queues that may use it. Empty for all}, barred_queues: {type: array, items: {type: string}, description: Those that may not}}}
        counters:
          type: array
          items: {type: object, properties: {name: {type: string}, free: {type: integer}, total: *maybe_number, includes: {type: array, items: {type: string}, description: "In reports only: the attempts whose use `free` already shows"}}}
    SiteStatus:
      type: object
      properties:
        can_suspend: {type: boolean}
        can_reserve: {type: boolean}
        draining: {type: boolean}
        closed: {type: string, nullable: true, description: Why the site's rules take no new work now}
        quarantine: {type: string, nullable: true, description: How its probe job failed}
        offer: {$ref: "#/components/schemas/Offer"}
        cached_inputs:
          type: array
          maxItems: 400
          description: The large inputs in its caches, each as a key and a size in MiB
          items: {type: array, items: {type: integer}}
        problem: *maybe_text
        memory_mib_per_cpu: {type: integer}
        kill_grace_s: {type: integer}
        max_time_s: *maybe_number
        local_queue: &local_queue
          type: object
          properties: {waiting_jobs: {type: integer}, waiting_cpus: {type: integer}, running_jobs: {type: integer}, running_cpus: {type: integer}}
        reservations: &reservations
          type: array
          items: {type: object, properties: {name: {type: string}, start: *time, end: *time, cpus: {type: integer}, nodes: *maybe_text}}
    Site:
      type: object
      required: [name, adapter, state, reason, cpus, cpus_free, node_count, jobs, reported_at]
      properties:
        name: {type: string}
        description: *maybe_text
        adapter: *maybe_text
        state: {type: string, enum: [up, draining, paused, quarantined, unreachable]}
        reason: *maybe_text
        cpus: {type: integer}
        cpus_free: {type: integer, description: Less what is on its way to the site and what is reserved now}
        memory_mib: {type: integer}
        memory_mib_free: {type: integer}
        gpus: {type: integer}
        gpus_free: {type: integer}
        memory_mib_per_cpu: {type: integer}
        kill_grace_s: {type: integer}
        max_time_s: *maybe_number
        can_suspend: {type: boolean}
        can_reserve: {type: boolean}
        offer: {$ref: "#/components/schemas/Offer"}
        node_count: {type: integer}
        nodes: *nodes
        jobs: {type: integer, description: Live attempts}
        local_queue: *local_queue
        reservations: *reservations
        reported_at: {type: string, format: date-time, nullable: true, description: "The last report, by the centre's clock"}
    User:
      type: object
      required: [name, role, state, created_at]
      properties:
        name: {type: string}
        role: *role
        state: {type: string, enum: [invited, active, revoked, expired]}
        description: *maybe_text
        account: *maybe_text
        home_site: *maybe_text
        shares: {type: integer}
        queues: {type: array, items: {type: string}, description: Granted}
        accounts: {type: array, items: {type: string}, description: "Granted, besides their own"}
        reserve: *reserve
        max_reserved_cpu_hours: *maybe_number
        max_waiting_jobs: *maybe_number
        max_storage_mib: *maybe_number
        max_connections: *maybe_number
        max_request_rate: *maybe_number
        created_at: *time
    Account:
      type: object
      properties:
        name: {type: string}
        parent: {type: string, nullable: true, description: Give it empty for the top}
        shares: {type: integer, default: 1}
        description: *maybe_text
        home_site: {type: string, nullable: true, description: Give it empty for none}
        budget: {type: string, nullable: true, description: "A decimal amount, for it and the accounts under it. Give it empty for none"}
        budget_period: {type: string, enum: [total, month, year], default: total}
    Usage:
      type: object
      description: It has those of the first five fields that the report is by.
      required: [cpu_hours, gpu_hours, attempts, mean_wait_s, max_wait_s, preemptions, lost_cpu_hours, lost_gpu_hours, cost]
      properties:
        period: {type: string, description: "2026-03-01, 2026-03 or 2026"}
        user: {type: string}
        account: *maybe_text
        site: {type: string, description: Where it ran}
        home: {type: string, nullable: true, description: Its user's home site}
        cpu_hours: {type: number, description: "Allocated, without suspended time"}
        gpu_hours: {type: number}
        attempts: {type: integer, description: That started}
        mean_wait_s: {type: number, nullable: true, description: Of those}
        max_wait_s: {type: number, nullable: true}
        preemptions: {type: integer}
        lost_cpu_hours: {type: number, description: The part of `cpu_hours` that preemption undid}
        lost_gpu_hours: {type: number}
        cost: {type: string, description: Rounded to four decimals}
    Licence:
      type: object
      properties:
        name: {type: string, description: Kept in lower case}
        description: *maybe_text
        total: {type: integer}
        sites: {type: array, items: {type: string}, description: Where it can be used. Empty for all}
        used: {type: integer, readOnly: true, description: By live attempts. Above `total` only after that was lowered}
        free: {type: integer, readOnly: true}
        waiting: {type: integer, readOnly: true, description: Pending jobs that ask for it}
        wanted: {type: integer, readOnly: true, description: How many those ask for together}
    Queue:
      type: object
      description: A number that is null is not set. Give 0 to unset one.
      properties:
        name: {type: string}
        description: *maybe_text
        tier: {type: integer, default: 0, description: "From -1000 to 1000. A higher one goes first, and may preempt"}
        default: {type: boolean, description: For jobs that name no queue. Only `true` can be given}
        restricted: {type: boolean, description: Only for operators and by grant}
        preempt: {type: string, enum: [requeue, suspend], description: What happens to its jobs as victims}
        borrows: {type: boolean, description: Its jobs may run in unused reserved room}
        sites: {type: array, items: {type: string}, description: Empty for all}
        default_cpus: *maybe_number
        default_time_s: *maybe_number
        default_memory_mib_per_cpu: *maybe_number
        max_cpus: *maybe_number
        max_gpus: *maybe_number
        max_memory_mib: *maybe_number
        max_time_s: *maybe_number
        user_max_jobs: *maybe_number
        user_max_cpus: *maybe_number
        user_max_gpus: *maybe_number
        account_max_jobs: *maybe_number
        account_max_cpus: *maybe_number
        account_max_gpus: *maybe_number
    Share:
      type: object
      description: Amounts are CPU-seconds over all sites, with GPUs and memory weighed in.
      properties:
        name: {type: string}
        kind: {type: string, enum: [account, user]}
        parent: *maybe_text
        depth: {type: integer, description: 1 under the top}
        shares: {type: integer}
        sibling_shares: {type: integer, description: Its own and its siblings' together}
        entitled: {type: number, description: "Its parent's, times `shares` over `sibling_shares`"}
        received: {type: number, description: Its part of all usage}
        usage_s: {type: number, description: "Decayed, with running jobs so far"}
        pledged_s: {type: number, description: What its running jobs are expected to cost}
        standing: {type: number, description: "Usage and pledge, over shares times favour. Among siblings the lowest goes first"}
        value: {type: number, description: "From 0 to 1. An account's is the mean of its users'. 0 while user value is off"}
        favour: {type: number, description: "(1 + `value_weight`) to the power of `value`"}
        running_jobs: {type: integer}
    Forecast:
      type: object
      description: What the engine decides if every job takes its whole time limit and nothing new arrives.
      required: [expected_start, expected_site, jobs_ahead, preempts, sites, policies]
      properties:
        expected_start: {type: string, format: date-time, nullable: true, description: Null if it cannot be told}
        expected_site: *maybe_text
        jobs_ahead: {type: integer, description: That start before it}
        preempts: {type: integer, description: How many jobs give way to it}
        sites:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              verdict: {type: string, enum: [now, later, away, never]}
              reason: *maybe_text
              advice: {type: string, nullable: true, description: What the user could change}
              room_at: {type: string, format: date-time, nullable: true, description: When the site's timeline first has room for it}
        policies:
          type: array
          items: {type: object, properties: {policy: {type: string}, reason: {type: string}, advice: *maybe_text}}
    Setting:
      type: object
      required: [key, value, default, description]
      properties: {key: {type: string}, value: {type: string}, default: {type: string}, description: {type: string}}
    Order:
      type: object
      required: [token, job, attempt, user, want, spec]
      properties:
        token: {type: string}
        job: {type: string}
        attempt: {type: integer}
        user: {type: string}
        account: *maybe_text
        queue: {type: string}
        part: {type: string, nullable: true, description: The token of the reservation's part that it runs in}
        want: {type: string, enum: [run, withdraw, cancel]}
        accepted: {type: boolean, description: "The site acknowledged it before. If the journal lacks it, it is never submitted"}
        grace_s: {type: integer, nullable: true, description: "With `cancel`: the time between the signal and the kill. Null means the gateway's own"}
        suspend: {type: boolean, description: Whether it should be suspended now}
        signals: *texts
        checkpoint: {type: string, nullable: true, description: The file set that it resumes from}
        follow: {type: integer}
        spec: {$ref: "#/components/schemas/Spec"}
    PartOrder:
      type: object
      required: [token, reservation, user, revision, from, until, nodes]
      properties:
        token: {type: string}
        reservation: {type: string}
        user: {type: string}
        account: *maybe_text
        revision: {type: integer}
        release: {type: boolean}
        insist: {type: boolean, description: Refuse it unless the manager enforces it}
        from: *time
        until: *time
        nodes: *booked_nodes
    PartStatus:
      type: object
      required: [token, revision, state]
      properties:
        token: {type: string}
        revision: {type: integer}
        state: {type: string, enum: [held, refused, lost, released]}
        enforced_by: {type: string, enum: [federation, site]}
        message: *maybe_text
    AttemptStatus:
      type: object
      required: [token, phase]
      properties:
        token: {type: string}
        phase: {type: string, enum: [preparing, queued, running, exited, ended]}
        counted: {type: boolean}
        suspended: {type: boolean, description: "It is stopped, and the counters show its CPUs as free"}
        local_id: *maybe_text
        nodes: *maybe_text
        started_at: *time
        outcome: {$ref: "#/components/schemas/Outcome"}
        exit_code: *maybe_number
        signal: *maybe_number
        message: *maybe_text
        finished_at: *time
        peak_memory_kib: {type: integer}
        cpu_ms: {type: integer}
        outputs: {nullable: true, oneOf: [{type: string}, {$ref: "#/components/schemas/NewFileSet"}]}
        output_error: *maybe_text
        checkpoint:
          type: object
          description: The attempt's latest that is whole at the centre
          required: [number, files]
          properties:
            number: {type: integer}
            files: {type: string, description: A file set's id}
        checkpoint_error: {type: string, nullable: true, description: Why a later one could not be stored}
