;; A Hookwell extension around a generated module, which takes the place of the empty one.
(component
  (core module)

  (import "hookwell:extension/diagnostics@1.0.0" (instance $diagnostics
    (type $levels (enum "debug" "info" "warn" "error"))
    (export "level" (type $level (eq $levels)))
    (export "log" (func (param "level" $level) (param "message" string)))
    (export "panicked" (func (param "message" string) (param "location" string)))))
  (import "hookwell:extension/state@1.0.0" (instance $state
    (export "get" (func (param "key" string) (result (option string))))
    (export "set" (func (param "key" string) (param "value" string)))
    (export "remove" (func (param "key" string)))
    (export "keys" (func (result (list string))))))
  (import "hookwell:extension/history@1.0.0" (instance $history
    (type $refusals (variant (case "denied" string) (case "not-found" string)
      (case "too-large" string) (case "invalid" string) (case "failed" string)))
    (export "refusal" (type $refusal (eq $refusals)))
    (export "read" (func (param "kinds" (list string)) (param "before" (option u64))
      (param "limit" u32) (result (result (list string) (error $refusal)))))))

  ;; Results lie at 0 (the answer), 12 (the answer as an error) and 24 (no actions).
  (core module $base
    (memory (export "memory") 2)
    (data (i32.const 0) "\00\00\00\00\00\01\00\00\00\00\00\00" "\01\00\00\00\00\01\00\00\00\00\00\00"
      "\00\00\00\00\24\00\00\00\02\00\00\00[]")
    (data (i32.const 256) "ANSWER")
    (global $free (mut i32) (i32.const 8192))
    (func $start
      (i32.store (i32.const 8) (i32.const LENGTH))
      (i32.store (i32.const 20) (i32.const LENGTH)))
    (start $start)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.get $free)
      (global.set $free
        (i32.and (i32.add (global.get $free) (i32.add (local.get 3) (i32.const 7))) (i32.const -8))))
    (func (export "quiet") (param i32 i32 i32 i32) (result i32) (i32.const 24)))
  (core instance $base (instantiate $base))
  (alias core export $base "memory" (core memory $memory))
  (alias core export $base "realloc" (core func $realloc))

  (core func $log (canon lower (func $diagnostics "log") (memory $memory)))
  (core func $panicked (canon lower (func $diagnostics "panicked") (memory $memory)))
  (core func $get (canon lower (func $state "get") (memory $memory) (realloc $realloc)))
  (core func $set (canon lower (func $state "set") (memory $memory)))
  (core func $remove (canon lower (func $state "remove") (memory $memory)))
  (core func $keys (canon lower (func $state "keys") (memory $memory) (realloc $realloc)))
  (core func $read (canon lower (func $history "read") (memory $memory) (realloc $realloc)))
  (core instance $host
    (export "log" (func $log)) (export "panicked" (func $panicked)) (export "get" (func $get))
    (export "set" (func $set)) (export "remove" (func $remove)) (export "keys" (func $keys))
    (export "read" (func $read)))

  ;; Random pointers seldom get past the host's first check. These calls do.
  (core module $easy
    (import "host" "log" (func $log (param i32 i32 i32)))
    (import "host" "set" (func $set (param i32 i32 i32 i32)))
    (import "host" "read" (func $read (param i32 i32 i32 i64 i32 i32)))
    (func (export "say") (call $log (i32.const 1) (i32.const 256) (i32.const LENGTH)))
    (func (export "remember") (param i32)
      (call $set (i32.const 256) (i32.and (local.get 0) (i32.const 15))
        (i32.const 256) (i32.const LENGTH)))
    (func (export "recall") (param i32)
      (call $read (i32.const 0) (i32.const 0) (i32.const 0) (i64.const 0) (local.get 0) (i32.const 64))))
  (core instance $easy (instantiate $easy (with "host" (instance $host))))

  (core instance $generated (instantiate 0
    (with "base" (instance $base)) (with "host" (instance $host)) (with "easy" (instance $easy))))
  (core module $entry
    (import "generated" "run" (func $run (param i32 i32 i32 i32) (result i32)))
    (func (export "run") (param i32 i32 i32 i32) (result i32)
      (i32.and (call $run (local.get 0) (local.get 1) (local.get 2) (local.get 3)) (i32.const MASK))))
  (core instance $entry (instantiate $entry (with "generated" (instance $generated))))

  (func $on-event (param "event" string) (param "context" string) (result (result string (error string)))
    (canon lift (core func $entry "run") (memory $memory) (realloc $realloc)))
  (func $on-job (param "job" string) (param "context" string) (result (result string (error string)))
    (canon lift (core func $entry "run") (memory $memory) (realloc $realloc)))
  (func $on-call (param "call" string) (param "context" string) (result (result string (error string)))
    (canon lift (core func $entry "run") (memory $memory) (realloc $realloc)))
  (func $quiet (param "event" string) (param "context" string) (result (result string (error string)))
    (canon lift (core func $base "quiet") (memory $memory) (realloc $realloc)))
  (instance $hooks
    (export "gate" (func $on-event)) (export "observe" (func $on-event))
    (export "prepare" (func $on-job)) (export "lifecycle" (func $quiet))
    (export "call-tool" (func $on-call)))
  (export "hookwell:extension/hooks@1.0.0" (instance $hooks)))
