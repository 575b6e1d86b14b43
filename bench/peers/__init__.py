"""How each library makes a call. A module with_NAME has:

VERSION                         for the page
build(call, inputs, threads)    a function that makes the call and returns its result, or None if the library cannot
job_functions(threads)          what operators/jobs.py needs, if the library runs the jobs
"""
