! The inner hook keeps the derivatives of a constant work array in a hidden shadow, which the outer hook must follow.
module model
  use enzyme
  implicit none
contains
  subroutine f(x, y, n, work)
    integer :: n, i
    real(8) :: x(2), y, work(n)
    do i = 1, n
      work(i) = x(i)**2
    end do
    y = sum(work**2)
  end subroutine
  subroutine grad(x, g, n, work)
    integer :: n
    real(8) :: x(2), g(2), y, seed, work(n)
    seed = 1
    call enzyme_autodiff(f, x, g, y, seed, enzyme_const, n, enzyme_const, work)
  end subroutine
end module

program main
  use model
  implicit none
  real(8) :: x(2) = [1, 2], v(2) = 1, g(2) = 0, hv(2) = 0, work(2)
  call enzyme_fwddiff(grad, x, v, g, hv, enzyme_const, 2, enzyme_const, work)
  if (any(g /= 4*x**3) .or. any(hv /= 12*x**2)) error stop 'forward over reverse'
  g = 0; hv = 0
  call enzyme_autodiff(grad, x, hv, g, v, enzyme_const, 2, enzyme_const, work)
  if (any(g /= 4*x**3) .or. any(hv /= 12*x**2)) error stop 'reverse over reverse'
  print '(a)', 'PASS'
end program
