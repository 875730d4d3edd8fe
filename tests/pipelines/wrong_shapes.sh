# Each array of each procedure of the module `ferrozyme`, one element too long or too short; and results that overwrite x.
cat >shapes.f90 <<'END'
use ferrozyme
real :: x(3) = 1, y(2), n(3), m(2), long(4), jac(3, 3)
integer :: choice
read *, choice
select case (choice)
case (1); call gradient(f, x, long)
case (2); call jacobian(s, x, y, jac)
case (3); call jacobian(s, x, y, jac(:2, :2))
case (4); call jvp(s, x, y, long, m)
case (5); call jvp(s, x, y, x, n)
case (6); call vjp(s, x, y, x, n)
case (7); call vjp(s, x, y, x(:2), m)
case (8); call hessian(f, x, jac(:2, :))
case (9); call hessian(f, x, jac(:, :2))
case (10); call hessian(f, x, jac, m)
case (11); call hessian_vector(f, x, long, n)
case (12); call hessian_vector(f, x, x, m)
case (13); call hessian_vector(f, x, x, n, m)
case (14); call check_gradient(f, x, x(:0))
case (15); call gradient(f, x, x)
case (16); call jacobian(s, x, x, jac)
end select
contains
real function f(x)
  real, intent(in) :: x(:)
  f = sum(x)
end
subroutine s(x, y)
  real, intent(in) :: x(:)
  real, intent(out) :: y(:)
  y = x(1)
end
end
END
ferrozyme flang -O2 shapes.f90
choice=0
for message in 'gradient, size(g) is 4, but must equal size(x), which is 3.' \
  'jacobian, size(jac, 1) is 3' 'jacobian, size(jac, 2) is 2' 'jvp, size(v) is 4' 'jvp, size(jv) is 3' \
  'vjp, size(w) is 3' 'vjp, size(wj) is 2' 'hessian, size(h, 1) is 2' 'hessian, size(h, 2) is 2' 'hessian, size(g) is 2' \
  'vector, size(v) is 4' 'vector, size(hv) is 2' 'vector, size(g) is 2' 'check_gradient, size(g) is 0' \
  'gradient, g must not be the same array as x' 'jacobian, y must not'; do
  fails_with "$message" ./a.out <<<$((++choice))
done
