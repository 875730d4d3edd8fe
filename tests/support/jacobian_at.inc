! The main program for a module kernel with f(x(n), y(m)), and a module start with the point: checks both modes there
! against finite differences.
program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_dup
  use kernel, only: dp, n, m, f
  use start, only: point
  implicit none
  real(dp), parameter :: h = 1e-5_dp
  real(dp) :: x(n), dx(n), v(n), y(m), dy(m), w(m), y0(m), jac(m, n)
  integer :: i
  x = point
  v = [((-1)**i*(1 + sin(1.7_dp*i)/2), i = 1, n)]; w = [(1 + cos(2.3_dp*i)/2, i = 1, m)]
  do i = 1, n
    dx = 0; dx(i) = h
    call f(x + dx, y); call f(x - dx, y0)
    jac(:, i) = (y - y0)/(2*h)
  end do
  call f(x, y0)
  dx = 0; y = 0; dy = w
  call enzyme_autodiff(f, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('reverse gradient', dx, matmul(w, jac))
  call check('reverse value and consumed seed', [y, dy], [y0, 0*w])
  dx = v; y = 0; dy = 0
  call enzyme_fwddiff(f, enzyme_dup, x, dx, enzyme_dup, y, dy)
  call check('forward tangent and value', [dy, y], [matmul(jac, v), y0])
  print '(a)', 'PASS'
contains
  subroutine check(what, got, want)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 1e-7_dp*(1 + abs(want)))) return
    print *, 'FAIL ', what, ': got', got, 'expected', want
    error stop 1
  end subroutine
end program
