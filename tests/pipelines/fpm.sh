cp -r "$EXAMPLES"/project/* .
"$FPM" run --compiler "$(ferrozyme config --fc)" --flag "-O2 $(ferrozyme config --fflags)" >output
has output 'The weights hang at'
