real(8) function total(n, x)
  integer, intent(in) :: n
  real(8), intent(in) :: x(n)
  real(8), dimension(n) :: a, b, c, d, e, f
  a = x; b = x; c = x; d = x; e = x; f = x
  call step0(n, a, b, c, d, e, f)
  total = sum(a + b + c + d + e + f)
end function
end module

program large
  use enzyme
  use model
  implicit none
  integer :: n = 24, i
  real(8) :: x(24) = [(0.5d0 + i / 48d0, i = 1, 24)], dx(24) = 0, slope
  call enzyme_autodiff(total, enzyme_const, n, enzyme_dup, x, dx)
  slope = (total(n, x * (1 + 1d-6)) - total(n, x * (1 - 1d-6))) / 2d-6
  print *, slope, dot_product(x, dx)
  if (.not. abs(slope - dot_product(x, dx)) < 1d-6 * (1 + abs(slope))) error stop
  print '(a)', 'PASS'
end program
