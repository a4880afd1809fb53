name: fix
description: Fixes a bug or makes a small change. The engine sees a new test fail, and then sees it pass.

root:
  type: sequence
  id: main
  children:
    - type: task
      id: reproduce
      role: tester
      outputs: [reproduction]
      brief: >-
        Write the smallest test that fails today and will pass once the request is met. Put it where the project's
        test command finds it. Run it, and check that it fails for the reason in the request, and not for a mistake of
        its own. Its file must still load, so import a name that does not exist yet inside the test. If a failing test
        shows the fault already, write none and name that one. Do not fix anything: the engine runs the tests after
        you, and must see yours fail.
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
        Make the failing test pass by mending its cause, and change nothing else. The engine runs all the tests and
        linters after you; what failed before the run is not yours to mend.
      onFailed: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: green-gate
      conditions:
        - {type: tests, mustChange: true}
      fail: {goto: fix, maxRetries: 3, onExhausted: escalate}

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
    description: 'A few lines for the person: the cause, the change, and anything else that it affects.'
  escalation:
    name: Escalation
    description: What is stuck, what was tried, the likely cause, and which choice you recommend and why.
