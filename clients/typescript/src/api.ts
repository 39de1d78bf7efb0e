// Generated from the OpenAPI document by `make typescript-types`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        AddedDocument: {
            /** Format: uuid */
            id: string;
            /** @description The job that embeds the new passages, if there are any. */
            job_id: string | null;
            /**
             * @description With `wait`.
             * @default null
             */
            job_status?: string | null;
            /** @enum {string} */
            format: "pdf" | "docx" | "markdown" | "html" | "text";
            /** @description Passages that are new. */
            added: number;
            /** @description Passages that the earlier version had too. */
            kept: number;
            /** @description Passages that only the earlier version had. */
            removed: number;
            /** @description Pages with a picture and no text, which were not read. */
            scanned_pages: number[];
        };
        Answer: {
            accept: boolean;
            /**
             * @description Keep a pending fact beside the current one, in this context.
             * @default null
             */
            context?: string | null;
        };
        AnswerOutcome: components["schemas"]["FactAnswered"] | components["schemas"]["FactGone"];
        Attested: {
            /** @default 2 */
            clearance?: number;
            /** Format: date-time */
            expires_at: string;
        };
        Branch: {
            /** Format: uuid */
            task_id: string;
            title: string | null;
            /** @enum {string} */
            status: "open" | "ended";
            /** Format: date-time */
            started_at: string;
            ended_at: string | null;
            episode_id: string | null;
            /** @description For each tag, the messages on this page that carry it. */
            tags: {
                [key: string]: string[];
            };
            messages: components["schemas"]["Message"][];
        };
        Calibration: {
            /** Format: uuid */
            id: string;
            decay: string;
            /** @description T or τ, in seconds. */
            before: number;
            after: number;
            samples: number;
            /** Format: date-time */
            created_at: string;
            undone_at: string | null;
        };
        CalibrationList: {
            results: components["schemas"]["Calibration"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
            /** @description Feedback at hand for the next fit, by decay class. */
            samples: {
                [key: string]: number;
            };
        };
        ChangePage: {
            changes: (components["schemas"]["Removal"] | components["schemas"]["SyncedFact"] | components["schemas"]["SyncedMessage"] | components["schemas"]["SyncedEpisode"])[];
            cursor: string;
            /** @description Pull again at once. */
            more: boolean;
            withheld: number;
            controls: components["schemas"]["Switches"];
        };
        /** @description Where a passage stands in its document. */
        Citation: {
            /**
             * Format: uuid
             * @description The document's.
             */
            id: string;
            title: string;
            /** @description Those that it stands under, outermost first. */
            headings: string[];
            /** @description Where it begins in a PDF, counted from 1. */
            page: number | null;
            last_page: number | null;
        };
        Closing: {
            /** @enum {string} */
            outcome: "answered" | "nothing_held" | "refused" | "withdrawn";
            /**
             * @description Added to the request's note. A refusal needs one.
             * @default
             */
            note?: string;
        };
        Confirm: {
            /** Format: uuid */
            fact_id: string;
            question: string;
        };
        Consent: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            category: string;
            granted: boolean;
        };
        Context: {
            /** @description Long-term memory as text, for the end of your system message. */
            prompt: string;
            /** @description The working window, ready for a chat API. */
            messages: {
                [key: string]: unknown;
            }[];
            /** @description The id of each of `messages`. */
            message_ids: string[];
            /** @description Those in `prompt`, and those left out because the window says them. */
            facts: components["schemas"]["Fact"][];
            /** @description The task being resumed, latest episode first. */
            episodes: components["schemas"]["Episode"][];
            /** @description The messages that `prompt` quotes, best first. */
            earlier_messages: components["schemas"]["EarlierMessage"][];
            /** @description What `prompt` quotes from spaces. */
            shared: components["schemas"]["SharedMemory"][];
            /** @description Those of documents that `prompt` quotes. */
            passages: components["schemas"]["QuotedPassage"][];
            confirm: components["schemas"]["Confirm"][];
            /** @description Of `prompt` and `messages` together. */
            tokens: number;
            tokenizer: string;
            /** @description The messages that always stay exceed `max_tokens` by themselves. */
            over_budget: boolean;
            withheld: number;
            paused: boolean;
            /** @description Why only keywords were matched, if so. */
            notice: string | null;
        };
        ContextRequest: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            session_id: string;
            /**
             * @description What the reply is about. By default, the latest user turn.
             * @default null
             */
            query?: string | null;
            /** @description For `prompt` and `messages` together. */
            max_tokens: number;
            /**
             * @description Narrows long-term memory, as in a recall.
             * @default null
             */
            filters?: {
                [key: string]: unknown;
            } | null;
            /** @default true */
            include_implicit?: boolean;
            /**
             * @description Spaces to search beside the person's own memory.
             * @default []
             */
            spaces?: string[];
        };
        Controls: {
            paused: boolean;
            restricted: boolean;
            guesses: boolean;
            keep_days: number | null;
            keep_count: number | null;
            consents: string[];
            legal_hold: boolean;
            erasure_requested: boolean;
        };
        Copy: {
            memory: components["schemas"]["SyncedFact"] | components["schemas"]["SyncedMessage"] | components["schemas"]["SyncedEpisode"];
        };
        /** @description Or just the id. A delete wins whatever its version and time. */
        Delete: {
            /** Format: uuid */
            id: string;
            /** @default null */
            base_version?: number | null;
            /** @default null */
            edited_at?: string | null;
        };
        Delivery: {
            /**
             * Format: uuid
             * @description Sent as `webhook-id`, the same in every try.
             */
            id: string;
            /** Format: uuid */
            webhook_id: string;
            event: string;
            data: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** @enum {string} */
            status: "pending" | "delivered" | "failed";
            attempts: components["schemas"]["DeliveryAttempt"][];
            next_attempt_at: string | null;
        };
        DeliveryAttempt: {
            /** Format: date-time */
            at: string;
            /** @description The receiver's HTTP status, if it answered. */
            status: number | null;
            error: string | null;
            ms: number;
        };
        DeliveryList: {
            results: components["schemas"]["Delivery"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Device: {
            /** Format: uuid */
            id: string;
            device_id: string | null;
            name: string | null;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            seen_at: string;
            revoked_at: string | null;
        };
        DeviceList: {
            results: components["schemas"]["Device"][];
            /** @default null */
            next?: null;
        };
        DeviceToken: {
            token: string;
            /** Format: date-time */
            expires_at: string;
            user_id: string;
            /**
             * Format: uuid
             * @description Another one means that the person was erased in between.
             */
            person_id: string;
        };
        Document: {
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            /** Format: uuid */
            id: string;
            title: string;
            /** @enum {string} */
            format: "pdf" | "docx" | "markdown" | "html" | "text";
            external_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            passages: number;
            /**
             * @description While indexing, it is found by its words.
             * @enum {string}
             */
            status: "indexing" | "ready";
            /** Format: date-time */
            uploaded_at: string;
        };
        DocumentList: {
            results: components["schemas"]["Document"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        EarlierMessage: {
            /** Format: uuid */
            id: string;
            external_id: string | null;
            session_id: string | null;
            /** Format: date-time */
            occurred_at: string;
        };
        Edit: {
            /** Format: uuid */
            id: string;
            /** @description The version that the device had. */
            base_version: number;
            /** Format: date-time */
            edited_at: string;
            patch: components["schemas"]["Step"][];
        };
        Ending: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description The conversation, by an id of your choosing. */
            session_id: string;
            /**
             * @description Reply once the task's episode has been written.
             * @default false
             */
            wait?: boolean;
        };
        Episode: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            title: string;
            goal: string;
            decisions: components["schemas"]["EpisodeLine"][];
            open_questions: components["schemas"]["EpisodeLine"][];
            todos: components["schemas"]["EpisodeLine"][];
            /** @description Options turned down. */
            rejected: components["schemas"]["EpisodeLine"][];
            pitfalls: components["schemas"]["EpisodeLine"][];
            /**
             * @description `open` while a to-do or a question is.
             * @enum {string}
             */
            status: "open" | "done";
            /** @description `extractive` or `llm`. */
            method: string;
            language: string;
            task_id: string | null;
            /** @description The earlier episode on the same topic. */
            continues: string | null;
            sources: string[];
            history: components["schemas"]["Overruled"][];
        };
        EpisodeLine: {
            text: string;
            reason: string | null;
            done: boolean;
            /** @description The messages that it rests on. */
            sources: string[];
            reason_sources: string[];
            /** @description The later episode that closed it. */
            closed_by: string | null;
        };
        EpisodeList: {
            results: components["schemas"]["Episode"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        ErasureOutcome: components["schemas"]["Receipt"] | components["schemas"]["ErasureWaits"];
        ErasureWaits: {
            /**
             * @default held
             * @constant
             */
            status: "held";
            /** @default A legal hold applies. Use is now restricted, and the erasure completes when the hold lifts. */
            message?: string;
        };
        Error: {
            error: components["schemas"]["Fault"];
        };
        /** @description `hash` is SHA-256 over the previous hash and the other members, as compact JSON with sorted keys. */
        Event: {
            id: number;
            /** Format: uuid */
            project: string;
            /** @description Null for the moment before the event is chained. */
            sequence: number | null;
            at: string;
            actor_kind: string;
            actor_id: string;
            actor_name: string;
            action: string;
            person_id: string | null;
            memory_ids: string[];
            level: number;
            categories: string[];
            detail: {
                [key: string]: unknown;
            };
            reason_hash: string | null;
            hash: string | null;
        };
        EventList: {
            results: components["schemas"]["Event"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
            /**
             * @description Routine events up to this time are in archive files, and are not listed.
             * @default null
             */
            archived_until?: string | null;
        };
        /** @description Turns that left the working window to keep it within its quota. They stay stored and searchable. */
        Evicted: {
            /** @description In the order of eviction. */
            message_ids: string[];
            /** @description Bytes. */
            freed: number;
            /** @description Over `quota` only if turns that may not be evicted fill it. */
            used: number;
            quota: number;
            /** @description Where they were summarised. */
            episode_id: string | null;
        };
        Excerpt: {
            /**
             * Format: uuid
             * @description Of the memory that it is in.
             */
            id: string;
            kind: components["schemas"]["Kind"];
            /** @description One sentence, or all of a fact. */
            text: string;
        };
        Export: {
            format: string;
            version: number;
            user_id: string;
            messages: {
                [key: string]: unknown;
            }[];
            facts: {
                [key: string]: unknown;
            }[];
            episodes: {
                [key: string]: unknown;
            }[];
            /** @description The person's spaces, with what they wrote in each. */
            spaces: {
                [key: string]: unknown;
            }[];
        } & {
            [key: string]: unknown;
        };
        Fact: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            } | null;
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @description The fact as a sentence, with the dates of words such as 'next Friday'. */
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            /** @enum {string} */
            channel: "explicit" | "implicit";
            confidence: number;
            /** @description From 1 down towards 0, as the fact fades. */
            strength: number;
            /** @enum {string} */
            status: "current" | "future" | "history" | "pending" | "hidden" | "archived";
            multi: boolean;
            valid_from: string | null;
            valid_to: string | null;
        };
        FactAnswered: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            } | null;
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @description The fact as a sentence, with the dates of words such as 'next Friday'. */
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            /** @enum {string} */
            channel: "explicit" | "implicit";
            confidence: number;
            /** @description From 1 down towards 0, as the fact fades. */
            strength: number;
            /** @enum {string} */
            status: "current" | "future" | "history" | "pending" | "hidden" | "archived";
            multi: boolean;
            valid_from: string | null;
            valid_to: string | null;
            /** @enum {string} */
            outcome: "confirmed" | "rejected" | "forgotten" | "kept";
        };
        FactCreate: {
            /**
             * @description The device's own name for it. It comes back as `ref`.
             * @default null
             */
            id?: string | null;
            /**
             * @description When it was made, by the device's clock.
             * @default null
             */
            edited_at?: string | null;
            /** @default null */
            agent_id?: string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            key: string;
            /** @description Usually text. Other JSON comes back as it was sent. */
            value: string | number | boolean | unknown[] | Record<string, never>;
            /** @default null */
            about?: string | null;
            /** @default null */
            context?: string | null;
            /**
             * @default stated
             * @enum {string}
             */
            origin?: "stated" | "inferred";
            /** @default null */
            confidence?: number | null;
            /** @default null */
            multi?: boolean | null;
            /** @default null */
            occurred_at?: string | null;
            /** @default null */
            ttl?: number | null;
            /** @default null */
            sensitivity?: number | null;
            /** @default null */
            mention?: ("silent" | "on_request" | "never" | "free") | null;
            /** @default false */
            pinned?: boolean;
            /**
             * @default fact
             * @constant
             */
            kind: "fact";
        };
        FactGone: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            outcome: "confirmed" | "rejected" | "forgotten" | "kept";
            /**
             * @default true
             * @constant
             */
            deleted: true;
        };
        FactList: {
            results: components["schemas"]["Fact"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        FactOutcome: components["schemas"]["FactWritten"] | components["schemas"]["NotWritten"];
        FactWithSources: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            } | null;
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @description The fact as a sentence, with the dates of words such as 'next Friday'. */
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            /** @enum {string} */
            channel: "explicit" | "implicit";
            confidence: number;
            /** @description From 1 down towards 0, as the fact fades. */
            strength: number;
            /** @enum {string} */
            status: "current" | "future" | "history" | "pending" | "hidden" | "archived";
            multi: boolean;
            valid_from: string | null;
            valid_to: string | null;
            sources: components["schemas"]["Source"][];
        };
        FactWritten: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            } | null;
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @description The fact as a sentence, with the dates of words such as 'next Friday'. */
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            /** @enum {string} */
            channel: "explicit" | "implicit";
            confidence: number;
            /** @description From 1 down towards 0, as the fact fades. */
            strength: number;
            /** @enum {string} */
            status: "current" | "future" | "history" | "pending" | "hidden" | "archived";
            multi: boolean;
            valid_from: string | null;
            valid_to: string | null;
            /** @enum {string} */
            outcome: "added" | "reinforced" | "superseded" | "archived" | "pending";
        };
        Fault: {
            code: string;
            message: string;
            field: string | null;
        };
        FeedbackTaken: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            effect: "reinforced" | "questioned" | "recorded";
        };
        ForPerson: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
        };
        ForSession: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description The conversation, by an id of your choosing. */
            session_id: string;
        };
        ForgetAbout: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description A space that the person is in, in place of their own memory.
             * @default null
             */
            space_id?: string | null;
            /** @description A few words, in any language: "my divorce". */
            subject: string;
            /**
             * @description Only list what would go. Needs the scope `read` too.
             * @default false
             */
            preview?: boolean;
        };
        ForgettingCounts: {
            /** @description Memories that are gone, or have lost a sentence. */
            destroyed: {
                [key: string]: number;
            };
            /** @description Memories with something hidden, for the person to decide. */
            hidden: {
                [key: string]: number;
            };
        };
        Forgotten: {
            counts: {
                [key: string]: number;
            };
        };
        ForgottenAbout: {
            /**
             * @description Null in a preview.
             * @default null
             */
            counts?: components["schemas"]["ForgettingCounts"] | null;
            /**
             * @description In a preview: what would be deleted for good.
             * @default []
             */
            destroyed?: components["schemas"]["Excerpt"][];
            /**
             * @description In a preview: what would be hidden from agents.
             * @default []
             */
            hidden?: components["schemas"]["Excerpt"][];
            /**
             * @description In a preview: further memories, above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Hold: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            held: boolean;
            /**
             * @description The grounds. Only reviewers see them, and they outlive an erasure.
             * @default
             */
            reason?: string;
        };
        HoldOutcome: {
            legal_hold: boolean;
            /** @description Of the erasure that was waiting for the hold to lift. */
            receipt: components["schemas"]["Receipt"] | null;
        };
        Import: {
            /** Format: uuid */
            id: string;
            job_id: string | null;
            /** @enum {string} */
            status: "pending" | "running" | "done" | "failed";
            error: string | null;
            format: string;
            /** @description The text encoding that the file was read in. */
            encoding: string | null;
            dry_run: boolean;
            /** @description Records in the file. Null until all of it has been checked. */
            total: number | null;
            /** @description Records dealt with so far. */
            position: number;
            counts: components["schemas"]["ImportCounts"];
            remarks: string[];
            /** Format: date-time */
            created_at: string;
            finished_at: string | null;
        };
        ImportCounts: {
            messages: number;
            facts: number;
            episodes: number;
            /** @description Of documents. */
            passages: number;
            /** @description Records that were already stored. */
            duplicates: number;
            skipped: number;
        };
        ImportList: {
            results: components["schemas"]["Import"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Job: {
            /** Format: uuid */
            id: string;
            kind: string;
            /** @enum {string} */
            status: "pending" | "running" | "done" | "failed";
            /** @description Why the job, or its latest try, failed. */
            error: string | null;
            attempts: number;
            /** Format: date-time */
            created_at: string;
            finished_at: string | null;
        };
        Key: {
            /** Format: uuid */
            id: string;
            name: string;
            prefix: string;
            scopes: string[];
            clearance: number;
            /** Format: date-time */
            created_at: string;
            used_at: string | null;
            revoked_at: string | null;
        };
        KeyList: {
            results: components["schemas"]["Key"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        KeyWithSecret: {
            /** Format: uuid */
            id: string;
            name: string;
            prefix: string;
            scopes: string[];
            clearance: number;
            /** Format: date-time */
            created_at: string;
            used_at: string | null;
            revoked_at: string | null;
            /** @description Shown only here. */
            key: string;
        };
        /** @enum {string} */
        Kind: "message" | "fact" | "episode" | "document";
        /** @description A line as it was read may be sent back: the ids in it are accepted and not changed. */
        Line: {
            text: string;
            /** @default null */
            reason?: string | null;
            /** @default false */
            done?: boolean;
            /** @default [] */
            sources?: string[];
            /** @default [] */
            reason_sources?: string[];
            /** @default null */
            closed_by?: string | null;
        };
        LlmUsage: {
            /** Format: date */
            day: string;
            purpose: string;
            calls: number;
            prompt_tokens: number;
            completion_tokens: number;
        };
        LlmUsageList: {
            results: components["schemas"]["LlmUsage"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Lost: {
            /** @description Stored memories that would lose text, for good. */
            redacted: number;
            /** @description Those that would when their legal hold is lifted. */
            redacted_after_hold: number;
            /** @description Those that would be held, and deleted unless consent comes in time. */
            held: number;
            /** @description Those that were not read, because their person's key is missing. */
            unreadable: number;
        };
        LostSample: {
            /** Format: uuid */
            id: string;
            /** @description As this key reads it today. */
            text: string;
            /** @description Once redacted. Null if it is only held, or is masked. */
            after: string | null;
        };
        MayBeShared: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description A space that the person is in, in place of their own memory.
             * @default null
             */
            space_id?: string | null;
        };
        MemberList: {
            results: components["schemas"]["SpaceMember"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Message: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            role: string;
            content: string | unknown[] | null;
            /** @default null */
            name?: string | null;
            /** @default null */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            tool_call_id?: string | null;
            /** @default null */
            external_id?: string | null;
            /** @default [] */
            tags?: string[];
            /** @default [] */
            history?: components["schemas"]["Overruled"][];
            /**
             * @description The message in the shape that it was sent in, unless that is a plain chat message.
             * @default null
             */
            original?: {
                [key: string]: unknown;
            } | null;
            task_id: string | null;
            /** @description It has left the working window to keep the session within its quota. */
            evicted: boolean;
        } & {
            [key: string]: unknown;
        };
        MessageCreate: {
            /**
             * @description The device's own name for it. It comes back as `ref`.
             * @default null
             */
            id?: string | null;
            /**
             * @description When it was made, by the device's clock.
             * @default null
             */
            edited_at?: string | null;
            /**
             * @description Left out only where the provider has none, as on a Responses item.
             * @enum {string}
             */
            role?: "user" | "assistant" | "system" | "developer" | "tool" | "function" | "model";
            /** @default null */
            content?: string | (Record<string, never> | string)[] | null;
            /** @default null */
            name?: string | null;
            /** @default null */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            tool_call_id?: string | null;
            /**
             * @description A repeat within the session is stored once.
             * @default null
             */
            external_id?: string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            tags?: string[] | null;
            /** @default null */
            refusal?: string | null;
            /** @default null */
            annotations?: unknown;
            /** @default null */
            audio?: unknown;
            /** @default null */
            function_call?: unknown;
            /** @default null */
            parsed?: unknown;
            /** @default null */
            reasoning?: unknown;
            /** @default null */
            reasoning_content?: unknown;
            /** @default null */
            reasoning_details?: unknown;
            /** @default null */
            occurred_at?: string | null;
            /** @default null */
            ttl?: number | null;
            /** @default null */
            sensitivity?: number | null;
            /** @default false */
            pinned?: boolean;
            /** @constant */
            kind: "message";
            session_id: string;
            /** @default null */
            agent_id?: string | null;
        };
        MessageList: {
            results: components["schemas"]["Message"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        MessagesAdded: {
            messages: components["schemas"]["Receipted"][];
            job_id: string | null;
            /** @default pending */
            job_status?: string;
            paused: boolean;
            /** @default null */
            evicted?: components["schemas"]["Evicted"] | null;
        };
        NearMiss: {
            /** Format: uuid */
            id: string;
            kind: string;
            score: number;
            /** @enum {string} */
            reason: "min_score" | "limit" | "on_request";
            explanation: {
                [key: string]: unknown;
            };
        };
        NewFact: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description A space that the person is in, in place of their own memory.
             * @default null
             */
            space_id?: string | null;
            /** @default null */
            agent_id?: string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            key: string;
            /** @description Usually text. Other JSON comes back as it was sent. */
            value: string | number | boolean | unknown[] | Record<string, never>;
            /** @default null */
            about?: string | null;
            /** @default null */
            context?: string | null;
            /**
             * @default stated
             * @enum {string}
             */
            origin?: "stated" | "inferred";
            /** @default null */
            confidence?: number | null;
            /** @default null */
            multi?: boolean | null;
            /** @default null */
            occurred_at?: string | null;
            /** @default null */
            ttl?: number | null;
            /** @default null */
            sensitivity?: number | null;
            /** @default null */
            mention?: ("silent" | "on_request" | "never" | "free") | null;
            /** @default false */
            pinned?: boolean;
        };
        NewFeedback: {
            /**
             * Format: uuid
             * @description The recalled memory.
             */
            id: string;
            /** @enum {string} */
            verdict: "helpful" | "wrong" | "outdated";
        };
        NewKey: {
            /** @default null */
            name?: string | null;
            /**
             * @default [
             *       "read",
             *       "write"
             *     ]
             */
            scopes?: ("read" | "write" | "export" | "erase" | "portal" | "admin")[];
            /** @default 1 */
            clearance?: number;
        };
        NewMember: {
            /** @description The space, by an id of your choosing. */
            space_id: string;
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @enum {string} */
            role: "reader" | "writer";
        };
        NewMessages: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description A space that the person is in, in place of their own memory.
             * @default null
             */
            space_id?: string | null;
            /** @description The conversation, by an id of your choosing. */
            session_id: string;
            /** @default null */
            agent_id?: string | null;
            messages: components["schemas"]["Turn"][];
            /**
             * @description This task's tool calls and results live as long as other messages.
             * @default false
             */
            keep_tool_results?: boolean;
            /**
             * @description Reply once the messages have been embedded and learnt from.
             * @default false
             */
            wait?: boolean;
        };
        NewPortalLink: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description Seconds.
             * @default 600
             */
            expires_in?: number;
            /**
             * @description By default, that of the browser.
             * @default null
             */
            language?: ("en" | "zh") | null;
        };
        NewRequest: {
            /** @description Nothing need be stored under it. */
            user_id: string;
            /** @enum {string} */
            kind: "access" | "erasure" | "correction" | "restriction";
            /**
             * @default letter
             * @enum {string}
             */
            channel?: "letter" | "api";
            /**
             * @description The deadline counts from it. Now by default.
             * @default null
             */
            received_at?: string | null;
            /**
             * @description The name of a member of the project's staff.
             * @default null
             */
            owner?: string | null;
            /**
             * @description For staff. It outlives an erasure, so put nothing in it that the person said.
             * @default
             */
            note?: string;
        };
        NewSpace: {
            /** @description The space, by an id of your choosing. */
            space_id: string;
            /**
             * @description What pages call it. By default, its `space_id`.
             * @default null
             */
            name?: string | null;
        };
        NewTask: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description The conversation, by an id of your choosing. */
            session_id: string;
            /**
             * @description Reply once the task's episode has been written.
             * @default false
             */
            wait?: boolean;
            /**
             * @description Becomes the episode's title.
             * @default null
             */
            title?: string | null;
        };
        NewWebhook: {
            url: string;
            /**
             * @default [
             *       "memory.changed",
             *       "memory.deleted",
             *       "confirmation.pending",
             *       "sensitive.stored",
             *       "person.erased",
             *       "request.opened",
             *       "request.closed",
             *       "request.overdue",
             *       "job.failed",
             *       "alert.raised"
             *     ]
             */
            events?: ("memory.changed" | "memory.deleted" | "confirmation.pending" | "sensitive.stored" | "person.erased" | "request.opened" | "request.closed" | "request.overdue" | "job.failed" | "alert.raised")[];
        };
        /** @description The person has paused remembering. */
        NotWritten: {
            /**
             * @default paused
             * @constant
             */
            outcome: "paused";
            /**
             * @default true
             * @constant
             */
            paused: true;
        };
        OpenEpisode: {
            /** Format: uuid */
            id: string;
            title: string;
            /** Format: date-time */
            occurred_at: string;
            decisions: string[];
            open_questions: string[];
            todos: string[];
        };
        /** @description Members that have nothing to say are left out. */
        Outcome: {
            /** @enum {string} */
            action: "create" | "edit" | "delete";
            /** @enum {string} */
            outcome: "added" | "reinforced" | "superseded" | "archived" | "pending" | "paused" | "applied" | "merged" | "lost" | "deleted" | "rejected";
            /** @default null */
            id?: string | null;
            /** @default null */
            version?: number | null;
            /**
             * @description The `id` that a create was sent with.
             * @default null
             */
            ref?: string | null;
            /**
             * @description The patch's operations that a later writer overruled, from 0.
             * @default []
             */
            lost?: number[];
            /** @default false */
            replayed?: boolean;
            /** @default null */
            error?: components["schemas"]["Fault"] | null;
        };
        Outcomes: {
            /** @description Creates, then edits, then deletes, each in the order sent. */
            results: components["schemas"]["Outcome"][];
        };
        Overdue: {
            messages: number;
            facts: number;
            episodes: number;
        };
        /** @description Values that gave way to another edit, each under its field's name. */
        Overruled: {
            /**
             * Format: date-time
             * @description When they were written.
             */
            at: string;
        } & {
            [key: string]: unknown;
        };
        Passage: {
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            text: string;
            document: components["schemas"]["Citation"];
        };
        PassageList: {
            results: components["schemas"]["Passage"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        PatchedControlChanges: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description The live conversation works, and nothing is learnt or kept. */
            paused?: boolean;
            /** @description Memory is stored, and never recalled. */
            restricted?: boolean;
            /** @description Whether inferred facts are learnt and used. */
            guesses?: boolean;
            keep_days?: number | null;
            keep_count?: number | null;
        };
        /** @description A list replaces the one stored. A line may be given as plain text. */
        PatchedEpisodePatch: {
            version?: number | null;
            agent_id?: string | null;
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Seconds from now. Null takes it away, so that the project's period applies. */
            ttl?: number | null;
            sensitivity?: number | null;
            mention?: ("silent" | "on_request" | "never" | "free") | null;
            pinned?: boolean;
            title?: string;
            goal?: string;
            decisions?: components["schemas"]["Line"][];
            open_questions?: components["schemas"]["Line"][];
            todos?: components["schemas"]["Line"][];
            rejected?: components["schemas"]["Line"][];
            pitfalls?: components["schemas"]["Line"][];
            /**
             * @description `done` closes every to-do and open question.
             * @enum {string}
             */
            status?: "open" | "done";
        };
        /** @description Also what decides a fact's place in its timeline, which devices leave to the server. */
        PatchedFactCorrection: {
            agent_id?: string | null;
            metadata?: {
                [key: string]: unknown;
            } | null;
            version?: number | null;
            /** @description Seconds from now. Null takes it away, so that the project's period applies. */
            ttl?: number | null;
            sensitivity?: number | null;
            mention?: ("silent" | "on_request" | "never" | "free") | null;
            pinned?: boolean;
            key?: string;
            /** @description Usually text. Other JSON comes back as it was sent. */
            value?: string | number | boolean | unknown[] | Record<string, never>;
            about?: string;
            context?: string | null;
            confidence?: number;
            /** @enum {string} */
            origin?: "stated" | "inferred";
            multi?: boolean;
            /** Format: date-time */
            occurred_at?: string;
        };
        PatchedMessagePatch: {
            version?: number | null;
            agent_id?: string | null;
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @description Seconds from now. Null takes it away, so that the project's period applies. */
            ttl?: number | null;
            sensitivity?: number | null;
            mention?: ("silent" | "on_request" | "never" | "free") | null;
            pinned?: boolean;
            content?: string | (Record<string, never> | string)[] | null;
            tags?: string[] | null;
        };
        /**
         * @description A JSON merge patch over the policy. Null puts a member back to its default.
         *
         *     For `message_ttl`, `fact_ttl` and `episode_ttl`, null is no limit under every preset. `fact_keys` takes
         *     the whole list, or an object by name that changes only those keys. `preview` takes the value that
         *     `POST /policy/preview` gave for the same patch.
         */
        PatchedPolicyPatch: {
            [key: string]: unknown;
        };
        PatchedRequestChange: {
            owner?: string | null;
            /** Format: date-time */
            due_at?: string;
            /** @description For staff. It outlives an erasure, so put nothing in it that the person said. */
            note?: string;
        };
        PatchedWebhookChange: {
            url?: string | null;
            events?: ("memory.changed" | "memory.deleted" | "confirmation.pending" | "sensitive.stored" | "person.erased" | "request.opened" | "request.closed" | "request.overdue" | "job.failed" | "alert.raised")[] | null;
            enabled?: boolean | null;
        };
        Policy: {
            /**
             * @default general
             * @enum {string}
             */
            preset?: "general" | "ecommerce" | "finance_government";
            /** @default {} */
            categories?: {
                [key: string]: components["schemas"]["Treatment"];
            };
            /**
             * @description How long an `ask` item is held without consent.
             * @default 2592000
             */
            consent_wait?: number;
            /** @default 900 */
            attestation_ttl?: number;
            /** @default 1 */
            admin_clearance?: number;
            /** @default false */
            require_totp?: boolean;
            /**
             * @description The time allowed to answer a person's request.
             * @default 2592000
             */
            request_deadline?: number;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            message_ttl?: number | null;
            /**
             * @description Counted from the end of the task.
             * @default 300
             */
            tool_ttl?: number;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            fact_ttl?: number | null;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            episode_ttl?: number | null;
            /** @default 1800 */
            task_idle?: number;
            /** @default 2500000 */
            session_quota?: number;
            /** @default true */
            include_implicit?: boolean;
            /**
             * @description T or τ in seconds, by decay class.
             * @default {}
             */
            decay_spans?: {
                [key: string]: number;
            };
            /**
             * @description Let feedback move `decay_spans`, once a day.
             * @default true
             */
            calibrate?: boolean;
            /** @default [] */
            fact_keys?: {
                [key: string]: unknown;
            }[];
            /**
             * @description Encrypts every vector and term. When false, only those of sensitive memories.
             * @default true
             */
            seal_index?: boolean;
            /**
             * @description Adds Gaussian noise to stored vectors. Any meaningful ε ruins search by meaning.
             * @default null
             */
            dp_epsilon?: number | null;
            /** @default 0.00001 */
            dp_delta?: number;
            /**
             * @description How far apart two vectors may be and still be hard to tell apart. 2 covers any two.
             * @default 2
             */
            dp_sensitivity?: number;
            /**
             * @description The sites whose pages may use device tokens.
             * @default []
             */
            device_origins?: string[];
        };
        PolicyChanged: {
            /**
             * @default general
             * @enum {string}
             */
            preset?: "general" | "ecommerce" | "finance_government";
            /** @default {} */
            categories?: {
                [key: string]: components["schemas"]["Treatment"];
            };
            /**
             * @description How long an `ask` item is held without consent.
             * @default 2592000
             */
            consent_wait?: number;
            /** @default 900 */
            attestation_ttl?: number;
            /** @default 1 */
            admin_clearance?: number;
            /** @default false */
            require_totp?: boolean;
            /**
             * @description The time allowed to answer a person's request.
             * @default 2592000
             */
            request_deadline?: number;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            message_ttl?: number | null;
            /**
             * @description Counted from the end of the task.
             * @default 300
             */
            tool_ttl?: number;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            fact_ttl?: number | null;
            /**
             * @description Seconds from receipt, for what is not pinned and has no `ttl` of its own. Null is no limit.
             * @default null
             */
            episode_ttl?: number | null;
            /** @default 1800 */
            task_idle?: number;
            /** @default 2500000 */
            session_quota?: number;
            /** @default true */
            include_implicit?: boolean;
            /**
             * @description T or τ in seconds, by decay class.
             * @default {}
             */
            decay_spans?: {
                [key: string]: number;
            };
            /**
             * @description Let feedback move `decay_spans`, once a day.
             * @default true
             */
            calibrate?: boolean;
            /** @default [] */
            fact_keys?: {
                [key: string]: unknown;
            }[];
            /**
             * @description Encrypts every vector and term. When false, only those of sensitive memories.
             * @default true
             */
            seal_index?: boolean;
            /**
             * @description Adds Gaussian noise to stored vectors. Any meaningful ε ruins search by meaning.
             * @default null
             */
            dp_epsilon?: number | null;
            /** @default 0.00001 */
            dp_delta?: number;
            /**
             * @description How far apart two vectors may be and still be hard to tell apart. 2 covers any two.
             * @default 2
             */
            dp_sensitivity?: number;
            /**
             * @description The sites whose pages may use device tokens.
             * @default []
             */
            device_origins?: string[];
            /** @description The job that applies the change to what is stored, if needed. */
            job_id: string | null;
        };
        PolicyPreview: {
            /** @description As it would be. */
            policy: components["schemas"]["Policy"];
            /** @description Stored memories. Null until a large project has been counted. */
            touched: number | null;
            /** @description What is older than a new period, and would be deleted at once. */
            deletes: components["schemas"]["Overdue"];
            /** @description Null while a job reads a large project. Ask again. */
            losses: components["schemas"]["Lost"] | null;
            /** @description Up to five of the losses. Needs the scope `read`. */
            samples: components["schemas"]["LostSample"][];
            /** @description Add it to the patch, to save only what was previewed. Null as long as `losses` is. */
            preview: string | null;
        };
        PortalLink: {
            url: string;
            /** Format: date-time */
            expires_at: string;
        };
        PortalPassword: {
            url: string;
            password: string;
        };
        ProfileFact: {
            /** Format: uuid */
            id: string;
            about: string;
            key: string;
            value: string;
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /**
             * Format: date-time
             * @description When it was last stated.
             */
            occurred_at: string;
        };
        PublicKey: {
            /** @default Ed25519 */
            algorithm?: string;
            public_key: string;
        };
        PushRequest: {
            /**
             * @description A device token needs none.
             * @default null
             */
            user_id?: string | null;
            device_id: string;
            /**
             * @description The device's clock now. It corrects each `edited_at`.
             * @default null
             */
            sent_at?: string | null;
            /** @default [] */
            creates?: (components["schemas"]["FactCreate"] | components["schemas"]["MessageCreate"])[];
            /** @default [] */
            edits?: components["schemas"]["Edit"][];
            /** @default [] */
            deletes?: components["schemas"]["Delete"][];
        };
        Question: {
            /** Format: uuid */
            fact_id: string;
            question: string;
            /** @enum {string} */
            reason: "pending" | "stale" | "low_confidence" | "forget";
        };
        QuestionList: {
            results: components["schemas"]["Question"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        QuotedPassage: {
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            /** Format: uuid */
            id: string;
            document: components["schemas"]["Citation"];
        };
        Rebuild: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description Reply once the messages have been read again.
             * @default false
             */
            wait?: boolean;
        };
        RebuildStarted: {
            /** Format: uuid */
            job_id: string;
            /** @default pending */
            job_status?: string;
        };
        RecallRequest: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            query: string;
            /** @default 10 */
            limit?: number;
            /** @default null */
            kinds?: ("message" | "fact" | "episode" | "document")[] | null;
            /**
             * @description The conversation in progress; not a filter.
             * @default null
             */
            session_id?: string | null;
            /** @default null */
            filters?: {
                [key: string]: unknown;
            } | null;
            /**
             * @description Facts that held then, and what had been said by then.
             * @default null
             */
            as_of?: string | null;
            /** @default true */
            include_implicit?: boolean;
            /** @default 0.1 */
            min_score?: number;
            /** @default false */
            explain?: boolean;
            /**
             * @description Spaces to search beside the person's own memory.
             * @default []
             */
            spaces?: string[];
        };
        RecalledFact: {
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            confidence: number;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
        };
        /** @description `signature` is Ed25519 over the other members, as compact JSON with sorted keys. */
        Receipt: {
            type: string;
            format: number;
            /** Format: uuid */
            id: string;
            /** Format: uuid */
            project_id: string;
            /** Format: uuid */
            person_id: string;
            user_id_hash: string;
            erased_at: string;
            /**
             * @description The `kind` and `name` of whoever completed it.
             * @default null
             */
            erased_by?: {
                [key: string]: string;
            } | null;
            /**
             * @description When the erasure was asked for.
             * @default null
             */
            requested_at?: string | null;
            /**
             * @description Whether it waited for a legal hold.
             * @default null
             */
            delayed_by_hold?: boolean | null;
            /**
             * @description True if a space was deleted. It then stands in the person's place.
             * @default null
             */
            space?: boolean | null;
            counts: {
                [key: string]: number;
            };
            public_key: string;
            signature: string;
        };
        ReceiptList: {
            results: components["schemas"]["Receipt"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        Receipted: {
            /** Format: uuid */
            id: string;
            sensitivity: number;
        };
        Recollection: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            text: string;
            /** @description From 0 to 1. It never rises down the list. */
            score: number;
            external_id: string | null;
            role: string | null;
            name: string | null;
            /** @description The message or episode stated a fact that no longer holds. */
            outdated: boolean;
            /** @description A shared fact for which the person has another value, listed above. */
            overridden: boolean;
            fact: components["schemas"]["RecalledFact"] | null;
            /** @description For a passage, which is not the person's own words. */
            document: components["schemas"]["Citation"] | null;
            /** @description With `explain`: the parts of the ranking. */
            explanation: {
                [key: string]: unknown;
            } | null;
        };
        Recollections: {
            results: components["schemas"]["Recollection"][];
            /** @description Memories that would have been listed, but are above the clearance. */
            withheld: number;
            /** @description With `explain`: the best of what was left out, and why. */
            cut: components["schemas"]["NearMiss"][];
            /** @enum {string} */
            mode: "hybrid" | "keywords";
            /** @description Why only keywords were matched. */
            notice: string | null;
            paused: boolean;
        };
        Redacted: {
            sensitivity: number;
            categories: string[];
            spans: components["schemas"]["Span"][];
            masked: string;
        };
        Removal: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode";
            version: number;
            /**
             * @default true
             * @constant
             */
            deleted: true;
            /**
             * @description What is `unavailable` may come back.
             * @enum {string}
             */
            reason: "deleted" | "unavailable";
        };
        RequestList: {
            results: components["schemas"]["RightsRequest"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        RightsRequest: {
            /** Format: uuid */
            id: string;
            /** @description Null if nothing was stored under the `user_id`. */
            person_id: string | null;
            /** @enum {string} */
            kind: "access" | "erasure" | "correction" | "restriction";
            /** @description `portal`, `api`, `letter` or `console`. */
            channel: string;
            /**
             * @description `held` is an erasure that waits for a legal hold.
             * @enum {string}
             */
            state: "open" | "held" | "done" | "refused" | "withdrawn";
            outcome: string | null;
            owner: string | null;
            note: string;
            /** Format: date-time */
            received_at: string;
            /** Format: date-time */
            due_at: string;
            overdue: boolean;
            closed_at: string | null;
            /** @description When the person used the link to their copy. */
            collected_at: string | null;
        };
        Session: {
            session_id: string;
            messages: number;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            active_at: string;
            closed_at: string | null;
        };
        SessionList: {
            results: components["schemas"]["Session"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        SharedMemory: {
            /** Format: uuid */
            id: string;
            kind: string;
            space_id: string;
            author: string;
            /** Format: date-time */
            occurred_at: string;
        };
        SkippedList: {
            results: components["schemas"]["SkippedRecord"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        SkippedRecord: {
            place: string;
            reason: string;
        };
        Snapshot: {
            profile: components["schemas"]["ProfileFact"][];
            episodes: components["schemas"]["OpenEpisode"][];
            /** @description More is stored than fits. */
            truncated: boolean;
            withheld: number;
        };
        Source: {
            /** Format: uuid */
            message_id: string;
            session_id: string | null;
            quote: string;
            /** Format: date-time */
            occurred_at: string;
        };
        Space: {
            /**
             * Format: uuid
             * @description The `person_id` of its audit events.
             */
            id: string;
            space_id: string;
            name: string;
            members: number;
            /** @description With `user_id`, that person's role. */
            role: string | null;
            /** Format: date-time */
            created_at: string;
        };
        SpaceList: {
            results: components["schemas"]["Space"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        SpaceMember: {
            /** @description Null if the person's key is lost. */
            user_id: string | null;
            role: string;
            /** Format: date-time */
            created_at: string;
        };
        Span: {
            type: string;
            /** @description In code points of the text as sent. */
            start: number;
            /** @description Exclusive. */
            end: number;
        };
        /** @description One operation of a JSON Patch. */
        Step: {
            /** @enum {string} */
            op: "add" | "remove" | "replace" | "move" | "copy" | "test";
            path: string;
            /** @default null */
            value?: unknown;
            /** @default null */
            from?: string | null;
        };
        Switches: {
            /** @default false */
            paused?: boolean;
            /** @default null */
            keep_days?: number | null;
        };
        SyncedEpisode: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            title: string;
            goal: string;
            decisions: components["schemas"]["EpisodeLine"][];
            open_questions: components["schemas"]["EpisodeLine"][];
            todos: components["schemas"]["EpisodeLine"][];
            /** @description Options turned down. */
            rejected: components["schemas"]["EpisodeLine"][];
            pitfalls: components["schemas"]["EpisodeLine"][];
            /**
             * @description `open` while a to-do or a question is.
             * @enum {string}
             */
            status: "open" | "done";
            /** @description `extractive` or `llm`. */
            method: string;
            language: string;
            task_id: string | null;
            /** @description The earlier episode on the same topic. */
            continues: string | null;
            sources: string[];
            history: components["schemas"]["Overruled"][];
            /**
             * @default false
             * @constant
             */
            deleted: false;
            text: string;
        };
        SyncedFact: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            } | null;
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            /**
             * @description Null in the person's own memory.
             * @default null
             */
            space_id?: string | null;
            /**
             * @description In a space, the `user_id` of whoever wrote it.
             * @default null
             */
            author?: string | null;
            about: string;
            key: string;
            value: unknown;
            context: string | null;
            /** @description The fact as a sentence, with the dates of words such as 'next Friday'. */
            text: string;
            /** @description Null unless the fact is a plan. */
            plan_state: ("upcoming" | "changed" | "cancelled" | "done" | "past") | null;
            /** @enum {string} */
            origin: "stated" | "inferred";
            /** @enum {string} */
            channel: "explicit" | "implicit";
            confidence: number;
            /** @description From 1 down towards 0, as the fact fades. */
            strength: number;
            /** @enum {string} */
            status: "current" | "future" | "history" | "pending" | "hidden" | "archived";
            multi: boolean;
            valid_from: string | null;
            valid_to: string | null;
            /**
             * @default false
             * @constant
             */
            deleted: false;
        };
        SyncedMessage: {
            /** Format: uuid */
            id: string;
            /** @enum {string} */
            kind: "message" | "fact" | "episode" | "document";
            version: number;
            sensitivity: number;
            categories: string[];
            masked: boolean;
            mention: string;
            pinned: boolean;
            agent_id: string | null;
            session_id: string | null;
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            occurred_at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires_at: string | null;
            role: string;
            content: string | unknown[] | null;
            /** @default null */
            name?: string | null;
            /** @default null */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            tool_call_id?: string | null;
            /** @default null */
            external_id?: string | null;
            /** @default [] */
            tags?: string[];
            /** @default [] */
            history?: components["schemas"]["Overruled"][];
            /**
             * @description The message in the shape that it was sent in, unless that is a plain chat message.
             * @default null
             */
            original?: {
                [key: string]: unknown;
            } | null;
            task_id: string | null;
            /** @description It has left the working window to keep the session within its quota. */
            evicted: boolean;
            /**
             * @default false
             * @constant
             */
            deleted: false;
            text: string;
        } & {
            [key: string]: unknown;
        };
        TaskEnded: {
            session_id: string;
            /** @description The session's last task. */
            task_id: string | null;
            /** @description Writes its episode. Null if that is done already. */
            job_id: string | null;
            /** @default pending */
            job_status?: string;
            paused: boolean;
        };
        TaskStarted: {
            session_id: string;
            /**
             * Format: uuid
             * @description The new task.
             */
            task_id: string;
            /** @description Writes the episode of the task that this one ended. */
            job_id: string | null;
            /** @default pending */
            job_status?: string;
            paused: boolean;
        };
        TextToCheck: {
            text: string;
        };
        Tick: {
            /**
             * @default todos
             * @enum {string}
             */
            part?: "todos" | "open_questions";
            /** @description Its place in the list, from 0. */
            index: number;
            /** @default true */
            done?: boolean;
            /** @default null */
            version?: number | null;
        };
        TokenRequest: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description Chosen by the device, and the same on every renewal. */
            device_id: string;
            /**
             * @description What the person sees in their list of devices.
             * @default null
             */
            name?: string | null;
            /**
             * @description Seconds.
             * @default 900
             */
            expires_in?: number;
            /**
             * @description At most the key's. By default, 1.
             * @default null
             */
            clearance?: number | null;
            /** @default false */
            read_only?: boolean;
        };
        ToolConfirm: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * Format: uuid
             * @description From the `confirm` list of get_context.
             */
            fact_id: string;
            /**
             * @description The person's answer to the question.
             * @enum {string}
             */
            answer: "yes" | "no";
        };
        ToolContext: {
            /** @description For the system prompt of the next model call. */
            prompt: string;
            confirm: components["schemas"]["ToolQuestion"][];
            withheld: number;
        };
        ToolExcerpt: {
            /** Format: uuid */
            id: string;
            text: string;
        };
        ToolForget: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description One memory, from recall or list_memories.
             * @default null
             */
            memory_id?: string | null;
            /**
             * @description Or all that was said on a subject: "my divorce".
             * @default null
             */
            subject?: string | null;
            /**
             * @description For a subject: yes once the person has seen what will go, and has agreed.
             * @default no
             * @enum {string}
             */
            agreed?: "yes" | "no";
        };
        ToolForgotten: {
            messages: number;
            facts: number;
            episodes: number;
            /**
             * @description Of documents.
             * @default 0
             */
            passages?: number;
            /**
             * @description Once it is agreed: memories hidden until the person decides.
             * @default 0
             */
            now_hidden?: number;
            /**
             * @description Before it is agreed: what would go for good.
             * @default []
             */
            destroyed?: components["schemas"]["ToolExcerpt"][];
            /**
             * @description Before it is agreed: what would be hidden.
             * @default []
             */
            hidden?: components["schemas"]["ToolExcerpt"][];
            /** @default 0 */
            withheld?: number;
        };
        ToolGetContext: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /**
             * @description What the person has just said, or the topic at hand.
             * @default null
             */
            query?: string | null;
            /** @default 1500 */
            max_tokens?: number;
            /**
             * @description The conversation in progress, if it has an id.
             * @default null
             */
            session_id?: string | null;
        };
        ToolHit: {
            /** Format: uuid */
            id: string;
            kind: string;
            text: string;
            date: string;
            /**
             * @description Of a message.
             * @default
             */
            role?: string;
            /**
             * @description Of a fact: stated, or inferred if it is a guess.
             * @default
             */
            origin?: string;
            /**
             * @description Of a passage: the document that it is quoted from.
             * @default
             */
            source?: string;
            /** @default silent */
            mention?: string;
            score: number;
            outdated: boolean;
        };
        ToolListMemories: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @default 1 */
            page?: number;
            /** @default 50 */
            limit?: number;
        };
        ToolMemories: {
            results: components["schemas"]["ToolMemory"][];
            total: number;
            withheld: number;
        };
        ToolMemory: {
            /** Format: uuid */
            id: string;
            kind: string;
            text: string;
            date: string;
            /**
             * @description Of a message.
             * @default
             */
            role?: string;
            /**
             * @description Of a fact: stated, or inferred if it is a guess.
             * @default
             */
            origin?: string;
            /**
             * @description Of a passage: the document that it is quoted from.
             * @default
             */
            source?: string;
            /** @default silent */
            mention?: string;
        };
        ToolOutcome: {
            outcome: string;
        };
        ToolQuestion: {
            /** Format: uuid */
            fact_id: string;
            question: string;
        };
        ToolRecall: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description A question or a few words, in any language. */
            query: string;
            /** @default 8 */
            limit?: number;
            /**
             * @description The conversation in progress, if it has an id.
             * @default null
             */
            session_id?: string | null;
        };
        ToolRecalled: {
            results: components["schemas"]["ToolHit"][];
            withheld: number;
            notice: string;
        };
        ToolRemember: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description What to remember, in the person's own words and language: "I moved to Leeds". */
            text: string;
            /**
             * @description To store `text` as the value of one fact, its key: "city".
             * @default null
             */
            key?: string | null;
            /**
             * @description Whom it is about, if not the person: "sister", "Maya".
             * @default null
             */
            about?: string | null;
            /**
             * @description Where it holds, if not everywhere: "project Atlas".
             * @default null
             */
            context?: string | null;
            /**
             * @description The conversation in progress, if it has an id.
             * @default null
             */
            session_id?: string | null;
            /**
             * @description Yes to have it in every context.
             * @default no
             * @enum {string}
             */
            pinned?: "yes" | "no";
            /**
             * @description Labels, as a JSON object: {"source": "onboarding"}.
             * @default null
             */
            metadata?: string | null;
        };
        ToolRemembered: {
            remembered: components["schemas"]["ToolMemory"][];
            paused: boolean;
        };
        ToolSaveTurn: {
            /** @description The person, by an id of your choosing. */
            user_id: string;
            /** @description The conversation, by an id of your choosing. */
            session_id: string;
            /** @description What the person said. */
            user_message: string;
            /**
             * @description The reply to it.
             * @default null
             */
            assistant_message?: string | null;
        };
        ToolSaved: {
            message_ids: string[];
            paused: boolean;
        };
        /** @description What happens to one category. `terms` and `pattern` add to what detection finds. */
        Treatment: {
            /** @default 2 */
            level?: number;
            /**
             * @default keep
             * @enum {string}
             */
            action?: "keep" | "ask" | "redact" | "reject";
            /** @default [] */
            terms?: string[];
            /** @default  */
            pattern?: string;
        };
        Tree: {
            results: components["schemas"]["Branch"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        /** @description A message as OpenAI, Anthropic, Gemini, the AI SDK, LiteLLM or LangChain has it, and how to keep it. */
        Turn: {
            /**
             * @description Left out only where the provider has none, as on a Responses item.
             * @enum {string}
             */
            role?: "user" | "assistant" | "system" | "developer" | "tool" | "function" | "model";
            /** @default null */
            content?: string | (Record<string, never> | string)[] | null;
            /** @default null */
            name?: string | null;
            /** @default null */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            tool_call_id?: string | null;
            /**
             * @description A repeat within the session is stored once.
             * @default null
             */
            external_id?: string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            tags?: string[] | null;
            /** @default null */
            refusal?: string | null;
            /** @default null */
            annotations?: unknown;
            /** @default null */
            audio?: unknown;
            /** @default null */
            function_call?: unknown;
            /** @default null */
            parsed?: unknown;
            /** @default null */
            reasoning?: unknown;
            /** @default null */
            reasoning_content?: unknown;
            /** @default null */
            reasoning_details?: unknown;
            /** @default null */
            occurred_at?: string | null;
            /** @default null */
            ttl?: number | null;
            /** @default null */
            sensitivity?: number | null;
            /** @default false */
            pinned?: boolean;
        } & {
            [key: string]: unknown;
        };
        UserIds: {
            user_id: string;
            /** Format: uuid */
            person_id: string;
        };
        Webhook: {
            /** Format: uuid */
            id: string;
            url: string;
            events: ("memory.changed" | "memory.deleted" | "confirmation.pending" | "sensitive.stored" | "person.erased" | "request.opened" | "request.closed" | "request.overdue" | "job.failed" | "alert.raised")[];
            enabled: boolean;
            /** Format: date-time */
            created_at: string;
        };
        WebhookList: {
            results: components["schemas"]["Webhook"][];
            /** @description The URL of the next page. */
            next: string | null;
            /**
             * @description Memories on this page that are above the key's clearance.
             * @default 0
             */
            withheld?: number;
        };
        WebhookWithSecret: {
            /** Format: uuid */
            id: string;
            url: string;
            events: ("memory.changed" | "memory.deleted" | "confirmation.pending" | "sensitive.stored" | "person.erased" | "request.opened" | "request.closed" | "request.overdue" | "job.failed" | "alert.raised")[];
            enabled: boolean;
            /** Format: date-time */
            created_at: string;
            /** @description Signs every delivery. It is not shown again. */
            secret: string;
        };
        Routes: {
            /** @description List audit events, newest first. Needs the scope `admin` */
            "GET /audit": {
                fields: {
                    /** @description `reading` stands for read, reveal and export. */
                    action?: string;
                    actor_id?: string;
                    category?: string;
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** Format: uuid */
                    memory_id?: string;
                    min_level?: number;
                    /** Format: uuid */
                    person_id?: string;
                    /** Format: date-time */
                    since?: string;
                    /** Format: date-time */
                    until?: string;
                    /** @description Finds the trail of someone erased, too. */
                    user_id?: string;
                };
                reply: components["schemas"]["EventList"];
            };
            /** @description Get the key that verifies this project's receipts and checkpoints */
            "GET /audit/public-key": {
                fields: Record<string, never>;
                reply: components["schemas"]["PublicKey"];
            };
            /** @description List how feedback has moved the project's decay spans, newest first */
            "GET /calibrations": {
                fields: Record<string, never>;
                reply: components["schemas"]["CalibrationList"];
            };
            /** @description Put a decay span back to what it was */
            "POST /calibrations/{id}/undo": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Calibration"];
            };
            /** @description Everything worth knowing before a reply, within a token budget */
            "POST /context": {
                fields: components["schemas"]["ContextRequest"];
                reply: components["schemas"]["Context"];
            };
            /** @description Send a delivery again */
            "POST /deliveries/{id}/retry": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Delivery"];
            };
            /** @description A person's devices. Needs the scope `portal` */
            "GET /devices": {
                fields: {
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["DeviceList"];
            };
            /** @description Revoke a device for good. It wipes its replica on next contact. Needs the scope `portal` */
            "DELETE /devices/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: null;
            };
            /** @description A short-lived token for one device of one person. Needs the scopes `portal`, `read` and `write` */
            "POST /devices/token": {
                fields: components["schemas"]["TokenRequest"];
                reply: components["schemas"]["DeviceToken"];
            };
            /** @description List the documents of a person or of a space, newest first */
            "GET /documents": {
                fields: {
                    cursor?: string;
                    filters?: {
                        [key: string]: unknown;
                    };
                    /** @default 100 */
                    limit?: number;
                    /** @description A space that the person is in, in place of their own memory. */
                    space_id?: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["DocumentList"];
            };
            /** @description Remember a PDF, DOCX, Markdown, HTML or plain text file */
            "POST /documents": {
                fields: {
                    /** Format: binary */
                    file: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                    /** @description A space that the person is in, in place of their own memory. */
                    space_id?: string;
                    /** @description By default, the file's name. */
                    title?: string;
                    /** @description The same one again replaces the document. */
                    external_id?: string;
                    metadata?: {
                        [key: string]: unknown;
                    };
                    /**
                     * @description Reply once the passages can also be found by their meaning.
                     * @default false
                     */
                    wait?: boolean;
                };
                reply: components["schemas"]["AddedDocument"];
            };
            /** @description One document, without its text */
            "GET /documents/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: components["schemas"]["Document"];
            };
            /** @description Forget a document, with all of its passages */
            "DELETE /documents/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: null;
            };
            /** @description Read a document, in the order of its file */
            "GET /documents/{id}/passages": {
                fields: {
                    cursor?: string;
                    /** Format: uuid */
                    id: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: components["schemas"]["PassageList"];
            };
            /** @description List the records of a person's finished tasks, newest first */
            "GET /episodes": {
                fields: {
                    cursor?: string;
                    filters?: {
                        [key: string]: unknown;
                    };
                    /** @default 100 */
                    limit?: number;
                    session_id?: string;
                    /** @enum {string} */
                    status?: "open" | "done";
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["EpisodeList"];
            };
            /** @description Read one episode */
            "GET /episodes/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Episode"];
            };
            /** @description Change an episode. What is written here outlasts any later summary of the task */
            "PATCH /episodes/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["PatchedEpisodePatch"];
                reply: components["schemas"]["Episode"];
            };
            /** @description Forget an episode. Its messages stay, and it is not written again */
            "DELETE /episodes/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: null;
            };
            /** @description Close or reopen one to-do or open question */
            "POST /episodes/{id}/tick": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["Tick"];
                reply: components["schemas"]["Episode"];
            };
            /** @description List the facts that hold now, or held at `as_of` */
            "GET /facts": {
                fields: {
                    /**
                     * Format: date-time
                     * @description What held at this time, rather than now.
                     */
                    as_of?: string;
                    cursor?: string;
                    filters?: {
                        [key: string]: unknown;
                    };
                    include_implicit?: boolean;
                    /** @default 100 */
                    limit?: number;
                    /** @description A space that the person is in, in place of their own memory. */
                    space_id?: string;
                    /**
                     * @default current
                     * @enum {string}
                     */
                    status?: "current" | "pending" | "archived" | "history";
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["FactList"];
            };
            /** @description State a fact about a person */
            "POST /facts": {
                fields: components["schemas"]["NewFact"];
                reply: components["schemas"]["FactOutcome"];
            };
            /** @description Read one fact, with the words that it was learnt from */
            "GET /facts/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: components["schemas"]["FactWithSources"];
            };
            /** @description Change a fact */
            "PATCH /facts/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["PatchedFactCorrection"];
                reply: components["schemas"]["Fact"];
            };
            /** @description Forget a fact */
            "DELETE /facts/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: null;
            };
            /** @description Put a fact out of use without deleting it */
            "POST /facts/{id}/archive": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Fact"];
            };
            /** @description Pass on the person's answer to a question about a fact */
            "POST /facts/{id}/confirm": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["Answer"];
                reply: components["schemas"]["AnswerOutcome"];
            };
            /** @description List every value that a fact has had, oldest first */
            "GET /facts/{id}/history": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: components["schemas"]["FactList"];
            };
            /** @description Bring an archived fact back */
            "POST /facts/{id}/restore": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Fact"];
            };
            /** @description Say whether a recalled memory was helpful, wrong or outdated */
            "POST /feedback": {
                fields: components["schemas"]["NewFeedback"];
                reply: components["schemas"]["FeedbackTaken"];
            };
            /** @description List a person's imports of the last 30 days, newest first */
            "GET /imports": {
                fields: {
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["ImportList"];
            };
            /** @description Import a file, which is the body of the request */
            "POST /imports": {
                fields: {
                    /**
                     * @description For dates such as 01/02/2025.
                     * @enum {string}
                     */
                    date_order?: "dmy" | "mdy" | "ymd";
                    /**
                     * @description Report what would happen, and store no memory.
                     * @default false
                     */
                    dry_run?: boolean;
                    /** @description The file's text encoding. By default it is detected. */
                    encoding?: string;
                    /**
                     * @description Learn facts from the imported messages.
                     * @default true
                     */
                    learn?: boolean;
                    /**
                     * @description Take every record, whichever users the file names.
                     * @default false
                     */
                    one_person?: boolean;
                    /** @description Whose records to take, if the file has several. */
                    source_user?: string;
                    /**
                     * @description Of times with no offset.
                     * @default UTC
                     */
                    timezone?: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["Import"];
            };
            /** @description See how far an import has got */
            "GET /imports/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Import"];
            };
            /** @description Stop an import. What is already in stays */
            "POST /imports/{id}/cancel": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Import"];
            };
            /** @description List the records that an import left out, with the reasons */
            "GET /imports/{id}/skipped": {
                fields: {
                    cursor?: string;
                    /** Format: uuid */
                    id: string;
                    /** @default 100 */
                    limit?: number;
                };
                reply: components["schemas"]["SkippedList"];
            };
            /** @description See how far a job has got. Finished jobs are kept for a week */
            "GET /jobs/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Job"];
            };
            /** @description Run a failed job again */
            "POST /jobs/{id}/retry": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Job"];
            };
            /** @description List the project's keys. Needs the scope `admin` */
            "GET /keys": {
                fields: Record<string, never>;
                reply: components["schemas"]["KeyList"];
            };
            /** @description Create a key. Needs the scope `admin` */
            "POST /keys": {
                fields: components["schemas"]["NewKey"];
                reply: components["schemas"]["KeyWithSecret"];
            };
            /** @description Revoke a key. Needs the scope `admin` */
            "DELETE /keys/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: null;
            };
            /** @description Count the project's LLM calls and tokens, by day */
            "GET /llm-usage": {
                fields: {
                    /** @default 30 */
                    days?: number;
                };
                reply: components["schemas"]["LlmUsageList"];
            };
            /** @description List a session's messages, in order */
            "GET /messages": {
                fields: {
                    cursor?: string;
                    filters?: {
                        [key: string]: unknown;
                    };
                    /** @default 100 */
                    limit?: number;
                    /** @description The conversation, by an id of your choosing. */
                    session_id: string;
                    /** @description A space that the person is in, in place of their own memory. */
                    space_id?: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["MessageList"];
            };
            /** @description Store turns of a conversation */
            "POST /messages": {
                fields: components["schemas"]["NewMessages"];
                reply: components["schemas"]["MessagesAdded"];
            };
            /** @description Read one message */
            "GET /messages/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: components["schemas"]["Message"];
            };
            /** @description Change a message, or how it is kept */
            "PATCH /messages/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["PatchedMessagePatch"];
                reply: components["schemas"]["Message"];
            };
            /** @description Forget a message, and the facts that have no other source */
            "DELETE /messages/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                    /**
                     * @description Keep the facts that were learnt from it.
                     * @default false
                     */
                    keep_facts?: boolean;
                    /** @description Who asks. Needed for a memory in a space. */
                    user_id?: string;
                };
                reply: null;
            };
            /** @description Read the project's policy. Needs the scope `admin` */
            "GET /policy": {
                fields: Record<string, never>;
                reply: components["schemas"]["Policy"];
            };
            /** @description Change the project's policy. Needs the scope `admin` */
            "PATCH /policy": {
                fields: components["schemas"]["PatchedPolicyPatch"];
                reply: components["schemas"]["PolicyChanged"];
            };
            /** @description See what a change of policy would do, without saving it. Needs the scope `admin` */
            "POST /policy/preview": {
                fields: components["schemas"]["PatchedPolicyPatch"];
                reply: components["schemas"]["PolicyPreview"];
            };
            /** @description List what is worth asking the person */
            "GET /questions": {
                fields: {
                    cursor?: string;
                    /**
                     * @description By default, the one the person last used.
                     * @enum {string}
                     */
                    language?: "en" | "zh";
                    /** @default 100 */
                    limit?: number;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["QuestionList"];
            };
            /** @description Find the memories that bear on a query, best first */
            "POST /recall": {
                fields: components["schemas"]["RecallRequest"];
                reply: components["schemas"]["Recollections"];
            };
            /** @description Find and mask what is sensitive in a text. Nothing is stored */
            "POST /redact": {
                fields: components["schemas"]["TextToCheck"];
                reply: components["schemas"]["Redacted"];
            };
            /** @description List people's requests for access, erasure, correction and restriction, newest first */
            "GET /requests": {
                fields: {
                    cursor?: string;
                    /** @enum {string} */
                    kind?: "access" | "erasure" | "correction" | "restriction";
                    /** @default 100 */
                    limit?: number;
                    /**
                     * @description Only the pending ones whose deadline has passed.
                     * @default false
                     */
                    overdue?: boolean;
                    /**
                     * @description Only those that are open or held, the soonest due first.
                     * @default false
                     */
                    pending?: boolean;
                    /** Format: uuid */
                    person_id?: string;
                    /** @enum {string} */
                    state?: "open" | "held" | "done" | "refused" | "withdrawn";
                    /** @description Finds the requests of someone erased, too. */
                    user_id?: string;
                };
                reply: components["schemas"]["RequestList"];
            };
            /** @description Record a request that came another way, such as by letter. This does not carry it out */
            "POST /requests": {
                fields: components["schemas"]["NewRequest"];
                reply: components["schemas"]["RightsRequest"];
            };
            /** @description See where a request stands */
            "GET /requests/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["RightsRequest"];
            };
            /** @description Change the owner, the deadline or the note of a request that is not closed */
            "PATCH /requests/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["PatchedRequestChange"];
                reply: components["schemas"]["RightsRequest"];
            };
            /** @description Close a request for good. Closing a held erasure calls the erasure off */
            "POST /requests/{id}/close": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["Closing"];
                reply: components["schemas"]["RightsRequest"];
            };
            /** @description List a person's sessions, newest first */
            "GET /sessions": {
                fields: {
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description A space that the person is in, in place of their own memory. */
                    space_id?: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["SessionList"];
            };
            /** @description Forget a session: its messages, its episodes, and the facts that have no other source */
            "DELETE /sessions": {
                fields: {
                    /**
                     * @description Keep the facts that were learnt from it.
                     * @default false
                     */
                    keep_facts?: boolean;
                    /** @description The conversation, by an id of your choosing. */
                    session_id: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: null;
            };
            /** @description End the open task and the session */
            "POST /sessions/close": {
                fields: components["schemas"]["Ending"];
                reply: components["schemas"]["TaskEnded"];
            };
            /** @description Read a session as its tasks, each with its tagged turns. `limit` counts turns */
            "GET /sessions/tree": {
                fields: {
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description The conversation, by an id of your choosing. */
                    session_id: string;
                    /** @description Only turns with this tag, or one below it such as `tag/x`. */
                    tag?: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["Tree"];
            };
            /** @description A person's profile and open episodes, in under 5 KB */
            "GET /snapshot": {
                fields: {
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["Snapshot"];
            };
            /** @description List spaces, oldest first */
            "GET /spaces": {
                fields: {
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description Only the spaces that this person is in. */
                    user_id?: string;
                };
                reply: components["schemas"]["SpaceList"];
            };
            /** @description Make a space: memory that several people share, under a key of its own */
            "POST /spaces": {
                fields: components["schemas"]["NewSpace"];
                reply: components["schemas"]["Space"];
            };
            /** @description Delete a space and all that is in it, destroy its key, and return a signed receipt */
            "DELETE /spaces": {
                fields: {
                    /** @description The space, by an id of your choosing. */
                    space_id: string;
                };
                reply: components["schemas"]["Receipt"];
            };
            /** @description List the people in a space */
            "GET /spaces/members": {
                fields: {
                    cursor?: string;
                    /** @default 100 */
                    limit?: number;
                    /** @description The space, by an id of your choosing. */
                    space_id: string;
                };
                reply: components["schemas"]["MemberList"];
            };
            /** @description Add a person to a space, or change their role */
            "POST /spaces/members": {
                fields: components["schemas"]["NewMember"];
                reply: components["schemas"]["SpaceMember"];
            };
            /** @description Take a person out of a space, at once. What they wrote stays */
            "DELETE /spaces/members": {
                fields: {
                    /** @description The space, by an id of your choosing. */
                    space_id: string;
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: null;
            };
            /** @description What has changed in a person's memory since a cursor, oldest first */
            "GET /sync": {
                fields: {
                    /**
                     * @description From the last reply. Leave it out at first.
                     * @default
                     */
                    cursor?: string;
                    /**
                     * @description With commas between.
                     * @default message,fact,episode
                     */
                    kinds?: string;
                    /** @default 500 */
                    limit?: number;
                    /** @description A device token needs none. */
                    user_id?: string;
                };
                reply: components["schemas"]["ChangePage"];
            };
            /** @description Send a device's creates, JSON Patch edits and deletes. Sending one again changes nothing */
            "POST /sync": {
                fields: components["schemas"]["PushRequest"];
                reply: components["schemas"]["Outcomes"];
            };
            /** @description One memory as the feed would give it, for a replica that has dropped its own copy */
            "GET /sync/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Copy"];
            };
            /** @description End a session's open task. Its episode is written, and its turns leave the working window */
            "POST /tasks/end": {
                fields: components["schemas"]["Ending"];
                reply: components["schemas"]["TaskEnded"];
            };
            /** @description Begin a new task in a session, ending the one that was open */
            "POST /tasks/start": {
                fields: components["schemas"]["NewTask"];
                reply: components["schemas"]["TaskStarted"];
            };
            /** @description Pass on the person's yes or no to a question from get_context. Only call it once they have answered */
            "POST /tools/confirm": {
                fields: components["schemas"]["ToolConfirm"];
                reply: components["schemas"]["ToolOutcome"];
            };
            /** @description Delete one memory for good, or everything on a subject. Only when the person asks you to */
            "POST /tools/forget": {
                fields: components["schemas"]["ToolForget"];
                reply: components["schemas"]["ToolForgotten"];
            };
            /** @description Get what is worth knowing before you reply: who they are, what is relevant, where they left off */
            "POST /tools/get_context": {
                fields: components["schemas"]["ToolGetContext"];
                reply: components["schemas"]["ToolContext"];
            };
            /** @description List what is remembered about the person, oldest first, for when they ask what you know */
            "POST /tools/list_memories": {
                fields: components["schemas"]["ToolListMemories"];
                reply: components["schemas"]["ToolMemories"];
            };
            /** @description Search what is remembered about the person: facts, past messages, summaries of tasks, documents */
            "POST /tools/recall": {
                fields: components["schemas"]["ToolRecall"];
                reply: components["schemas"]["ToolRecalled"];
            };
            /** @description Remember something that the person said, for later conversations */
            "POST /tools/remember": {
                fields: components["schemas"]["ToolRemember"];
                reply: components["schemas"]["ToolRemembered"];
            };
            /** @description Store one exchange of the conversation, so that facts and summaries are learnt from it */
            "POST /tools/save_turn": {
                fields: components["schemas"]["ToolSaveTurn"];
                reply: components["schemas"]["ToolSaved"];
            };
            /** @description Attest that you have verified who the person is */
            "POST /users/attest": {
                fields: components["schemas"]["ForSession"];
                reply: components["schemas"]["Attested"];
            };
            /** @description Pass on a person's consent for one category, or its withdrawal */
            "POST /users/consent": {
                fields: components["schemas"]["Consent"];
                reply: components["schemas"]["Controls"];
            };
            /** @description See what a person has chosen */
            "GET /users/controls": {
                fields: {
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["Controls"];
            };
            /** @description Pause, restrict or limit a person's memory on their behalf */
            "PATCH /users/controls": {
                fields: components["schemas"]["PatchedControlChanges"];
                reply: components["schemas"]["Controls"];
            };
            /** @description Erase a person, destroy their key, and get a signed receipt */
            "POST /users/erase": {
                fields: components["schemas"]["ForPerson"];
                reply: components["schemas"]["ErasureOutcome"] | components["schemas"]["ErasureWaits"];
            };
            /** @description Export everything held about a person, unmasked */
            "POST /users/export": {
                fields: components["schemas"]["ForPerson"];
                reply: components["schemas"]["Export"];
            };
            /** @description Forget all of a person's memories, and keep their consents and controls */
            "POST /users/forget": {
                fields: components["schemas"]["MayBeShared"];
                reply: components["schemas"]["Forgotten"];
            };
            /** @description Forget a subject, whether or not a fact was learnt about it */
            "POST /users/forget-about": {
                fields: components["schemas"]["ForgetAbout"];
                reply: components["schemas"]["ForgottenAbout"];
            };
            /** @description Place or lift a legal hold */
            "POST /users/hold": {
                fields: components["schemas"]["Hold"];
                reply: components["schemas"]["HoldOutcome"];
            };
            /** @description Find the `user_id` of the `person_id` in an event, or the other way round */
            "GET /users/lookup": {
                fields: {
                    /** Format: uuid */
                    person_id?: string;
                    user_id?: string;
                };
                reply: components["schemas"]["UserIds"];
            };
            /** @description A link that signs the person in to their portal, once. Needs the scope `portal` */
            "POST /users/portal-link": {
                fields: components["schemas"]["NewPortalLink"];
                reply: components["schemas"]["PortalLink"];
            };
            /** @description Give the person a generated portal password, in place of any other. Needs the scope `portal` */
            "POST /users/portal-password": {
                fields: components["schemas"]["ForPerson"];
                reply: components["schemas"]["PortalPassword"];
            };
            /** @description Remove the person's portal password, void their links and sign them out everywhere */
            "DELETE /users/portal-password": {
                fields: {
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: null;
            };
            /** @description Learn from a person's stored messages again */
            "POST /users/rebuild": {
                fields: components["schemas"]["Rebuild"];
                reply: components["schemas"]["RebuildStarted"];
            };
            /** @description Find the erasure receipts of a `user_id` */
            "GET /users/receipts": {
                fields: {
                    /** @description The person, by an id of your choosing. */
                    user_id: string;
                };
                reply: components["schemas"]["ReceiptList"];
            };
            /** @description List the project's webhooks */
            "GET /webhooks": {
                fields: Record<string, never>;
                reply: components["schemas"]["WebhookList"];
            };
            /** @description Send the project's events to a URL */
            "POST /webhooks": {
                fields: components["schemas"]["NewWebhook"];
                reply: components["schemas"]["WebhookWithSecret"];
            };
            /** @description Read one webhook */
            "GET /webhooks/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Webhook"];
            };
            /** @description Change a webhook, or switch it off or on */
            "PATCH /webhooks/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                } & components["schemas"]["PatchedWebhookChange"];
                reply: components["schemas"]["Webhook"];
            };
            /** @description Delete a webhook and its log */
            "DELETE /webhooks/{id}": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: null;
            };
            /** @description List a webhook's deliveries of the last 30 days, newest first */
            "GET /webhooks/{id}/deliveries": {
                fields: {
                    cursor?: string;
                    /** Format: uuid */
                    id: string;
                    /** @default 100 */
                    limit?: number;
                    /** @enum {string} */
                    status?: "pending" | "delivered" | "failed";
                };
                reply: components["schemas"]["DeliveryList"];
            };
            /** @description Make a new secret. The old one signs too for 24 hours */
            "POST /webhooks/{id}/rotate": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["WebhookWithSecret"];
            };
            /** @description Queue a `webhook.test` event */
            "POST /webhooks/{id}/test": {
                fields: {
                    /** Format: uuid */
                    id: string;
                };
                reply: components["schemas"]["Delivery"];
            };
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
