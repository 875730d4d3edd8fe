! The optimiser turns these assignments into memcpy and memset, and then nothing says that reals are moved.
module kernels
  use enzyme
contains
  subroutine shift(n, x, y, z)
    integer :: n
    real(8) :: x(n), y(n), z(3)
    y(2:n) = x(1:n - 1)
    z = 0
  end subroutine

  ! No type is declared at this hook either.
  subroutine gradient(n, x, dx, y, dy, z, dz)
    integer :: n
    real(8), dimension(*) :: x, dx, y, dy, z, dz
    call enzyme_autodiff(shift, enzyme_const, n, x, dx, y, dy, z, dz)
  end subroutine
end module

program copy_loop
  use kernels
  real(8) :: x(3) = [1, 2, 3], dx(3) = [4, 5, 6], y(3) = 7, dy(3) = [10, 20, 30], z(3) = 8, dz(3) = 9
  call gradient(3, x, dx, y, dy, z, dz)
  if (any(y /= [7, 1, 2]) .or. any(z /= 0)) error stop 'values'
  if (any(dx /= [24, 35, 6]) .or. any(dy /= [10, 0, 0]) .or. any(dz /= 0)) error stop 'derivatives'
  print '(a)', 'PASS'
end program
