cp "$EXAMPLES"/scipy/* .
ferrozyme flang -O2 -shared -fPIC epidemic.f90 -o libepidemic.so
[ "$("$PYTHON" fit.py | tail -n 1)" = PASS ]
