name: fix
description: Fixes a bug. The engine sees a new test fail, and then sees it pass.
movesUpTo: [dev]

root:
  type: sequence
  id: main
  children:
    - type: task
      id: reproduce
      role: tester
      outputs: [reproduction]
      brief: >-
        Write the smallest test that fails today and will pass once the bug is fixed, where the test command finds it.
        Run it, and see it fail for the reported reason. Its file must load, and pass any linter. If a test fails for
        that reason already, write none and name that one. Fix nothing yet: the engine must see it fail.
      onFailed: {goto: reproduce, maxRetries: 2, onExhausted: escalate}

    - type: gate
      id: red-gate
      conditions:
        - {type: tests, expect: red}
      fail: {goto: reproduce, maxRetries: 2, onExhausted: escalate}

    - type: task
      id: fix
      role: developer
      inputArtifacts: [reproduction]
      outputs: [fix-note]
      brief: >-
        Make the failing test pass by mending its cause, so that other inputs work too. If this takes a new feature,
        call iteration_start with replaces "${run.context}" and workflow "dev"; your edits are kept.
      onFailed: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: green-gate
      conditions:
        - {type: tests, mustChange: true}
      fail: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: code-gate
      conditions:
        - {type: code_approved, above: 50}
      fail: {goto: fix, maxRetries: 10, onExhausted: escalate}

patchRoot:
  type: sequence
  id: patch
  children:
    - type: task
      id: fix
      role: developer
      outputs: [fix-note]
      brief: >-
        Make this small change, and no other. If it turns out to be a bug or a feature, call iteration_start with
        replaces "${run.context}" and workflow "fix" or "dev"; your edits are kept.
      onFailed: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: fix-gate
      conditions:
        - {type: tests, mustChange: true, mayLackCommand: true}
      fail: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: code-gate
      conditions:
        - {type: code_approved, above: 50}
      fail: {goto: fix, maxRetries: 10, onExhausted: escalate}

floatingNodes:
  - type: task
    id: escalate
    role: developer
    inputArtifacts: [reproduction, fix-note]
    outputs: [escalation]
    brief: >-
      A step has used up its retries, and the person must now choose: retry it, skip it, or abort the run. Find out
      why it keeps failing and help them choose. Change no file for this.

artifacts:
  reproduction:
    name: Reproduction
    description: 'A few lines: the test''s file and name, how to run it alone, and how it fails.'
  fix-note:
    name: Fix note
    description: 'A few lines for the person: what changed, and why.'
  escalation:
    name: Escalation
    description: What is stuck, what was tried, the likely cause, and which choice you recommend and why.
