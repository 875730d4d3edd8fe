! Vector, split and nested modes and wrappers, through the Fortran module.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O2
#include "../../support/check.inc"
module kernels
  use enzyme
  implicit none
contains
  subroutine powers(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(2)
    integer :: i
    do i = 1, n
      x(2) = x(2)*x(1)
      x(1) = x(1)**2
    end do
  end subroutine
  real(8) function energy(x)
    real(8), intent(in) :: x(2)
    energy = x(1)**3*x(2)
  end function
  real(8) function labelled(label, x)
    character(*), intent(in) :: label
    real(8), intent(in) :: x(2)
    labelled = len_trim(label)*x(1)
  end function
  subroutine gradient(f, x, g)
    procedure(energy) :: f
    real(8), intent(in) :: x(2)
    real(8), intent(out) :: g(2)
    g(1) = 0; g(2) = 0
    call enzyme_autodiff(f, x, g)
  end subroutine
  subroutine energy_gradient(x, g)
    real(8), intent(in) :: x(2)
    real(8), intent(out) :: g(2)
    call gradient(energy, x, g)
  end subroutine
end module

program main
  use, intrinsic :: iso_c_binding, only: c_ptr
  use checking
  use kernels
  implicit none
  integer, parameter :: width = 2
  real(8) :: x(2), dx(2), g(2), dg(2), lanes(2, width), weight
  real(8), external :: value__enzyme_augmentfwd, slope__enzyme_fwdsplit
  procedure(energy), pointer :: chosen
  type(c_ptr) :: tapes(2), tape
  integer :: i

  x = [2, 3]; lanes = reshape([1, 0, 0, 1], [2, 2])
  call enzyme_fwddiff(powers, enzyme_width, width, enzyme_const, 2, x, lanes(:, 1), lanes(:, 2))
  call expect('forward lanes', [lanes], [32d0, 36d0, 0d0, 8d0])
  x = [2, 3]; lanes = reshape([1, 0, 0, 1], [2, 2])
  call enzyme_autodiff(powers, enzyme_width, 2, enzyme_const, 2, enzyme_dupv, 16, x, lanes)
  call expect('reverse lanes', [lanes], [32d0, 0d0, 36d0, 8d0])

  x = [2, 3]; dx = [0, 1]
  do i = 1, 2
    call enzyme_augmentfwd(powers, enzyme_tape, tapes(i), enzyme_const, 1, x, dx)
  end do
  x = 0
  do i = 2, 1, -1
    call enzyme_reverse(powers, enzyme_tape, tapes(i), enzyme_const, 1, x, dx)
  end do
  call expect('two tapes', dx, [36d0, 8d0])
  x = [2, 3]; dx = [1, 0]
  call enzyme_augmentfwd(powers, enzyme_tape, tape, enzyme_const, 2, x, dx)
  call enzyme_fwdsplit(powers, enzyme_const, 2, x, dx, enzyme_tape, tape)
  call expect('split tangent', dx, [32d0, 36d0])
  x = [2, 3]; dx = 0
  call expect('first half', [value__enzyme_augmentfwd(energy, enzyme_tape, tape, x, dx)], [24d0])
  call enzyme_reverse(energy, enzyme_nofree, enzyme_tape, tape, x, dx, 2d0)
  call enzyme_reverse(energy, enzyme_nofree, enzyme_tape, tape, x, dx, 1.0)
  call enzyme_reverse(energy, x, dx, 1d0, tape)
  call expect('seeds', dx, [144d0, 32d0])

  dx = [1, 0]
  call enzyme_fwddiff(energy_gradient, x, dx, g, dg)
  call expect('forward over reverse', [g, dg], [36d0, 8d0, 36d0, 12d0])
  dx = 0; dg = [0, 1]
  call enzyme_autodiff(energy_gradient, x, dx, g, dg)
  call expect('reverse over reverse', dx, [12d0, 0d0])

  weight = 5
  call gradient(hosted, x, g)
  call expect('internal procedure', g, [15d0, 10d0])
  chosen => energy
  call gradient(chosen, x, g)
  call expect('procedure pointer', g, [36d0, 8d0])
  g = 0
  call enzyme_autodiff(labelled, enzyme_const, 'abc ', x, g)
  call enzyme_autodiff(labelled, 'ab', '     ', x, g)
  call expect('characters', g, [5d0, 0d0])
  print '(a)', 'PASS'
contains
  real(8) function hosted(x)
    real(8), intent(in) :: x(2)
    hosted = weight*x(1)*x(2)
  end function
end program
