/* Every command, in the order of the help. The includer defines COMMAND(name). */
COMMAND(run)
COMMAND(explain)
COMMAND(backends)
COMMAND(ops)
COMMAND(conform)
COMMAND(bench)
COMMAND(tune)
COMMAND(new_plugin)
