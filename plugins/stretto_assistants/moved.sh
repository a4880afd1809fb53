# Written by stretto setup. The hooks run it when the installation that they name has moved or is gone.
old_python=$1 client=$2 data=$3

script=$(command -v stretto) && script=$(command -p readlink -f "$script")
for python in "$old_python" "${script%/*}/python3"; do
  if "$python" -EP -c 'import stretto_assistants.hook' </dev/null >/dev/null 2>&1; then
    exec "$python" -EP -m stretto_assistants.hook "$client" "$data"
  fi
done

# Without a guard, a session that is in a run must wait. Any other is no concern of Stretto's.
event=$(command -p cat)
case $event in *'"PreToolUse"'*) ;; *) exit 0 ;; esac
for file in "$data"/.guard/sessions/*."$client".id; do
  [ -s "$file" ] || continue
  read -r id <"$file"
  case $event in *"$id"*)
    reason="Stretto has moved or is gone, so its guard cannot run. Ask the person to run stretto setup again."
    printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", '
    printf '"permissionDecisionReason": "%s A new session is free of this guard."}}\n' "$reason"
    exit 0
  esac
done
