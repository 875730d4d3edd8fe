! The intrinsics that rearrange elements, with each of their optional arguments.
#include "../../support/check.inc"

module kernels
  implicit none
  type :: cell
    integer :: tag
    real(8) :: mass
  end type
contains
  subroutine shifts(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(3, 3)
    a = reshape(x(:9), [3, 3])
    a = cshift(a, [1, -1, n], dim=2)*eoshift(a, -1, x(:3), mod(n, 2) + 1) + eoshift(a, [1, 0, 7]) + cshift(a, m)
    y = cshift(x(:m), -2)*eoshift(x(:m), 2, x(n)) + eoshift(y, -1)
    y(:3) = y(:3)*a(:, 2) + a(3, :)
  end subroutine

  subroutine reshapes(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(2, 3, 4)
    a = reshape(x(:5), [2, 3, 4], pad=y(:3), order=[3, 1, 2])
    y(:6) = reshape(a(:, :, 2)*a(:, :, 3), [6]) + reshape(spread(x(:3), mod(m, 2) + 1, 2), [6])
    y = y*spread(x(2), 1, m) + reshape(x, [m])
  end subroutine

  subroutine packs(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    logical :: is_odd(m)
    integer :: i
    is_odd = [(mod(i, 2) == 1, i=1, m)]
    y = pack(x(:m), is_odd, y)*unpack(x, is_odd, y) + unpack(y, .not. is_odd, x(1)) + pack(y, .true.)
  end subroutine

  subroutine transfers(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    complex(8) :: z(3)
    z = transfer(x(:6), z)
    y(:6) = transfer(z*z, y) + transfer(x(n:1:-1), 1d0, 6)
    y(1) = y(1)*transfer(z(2), 1d0) + sum(transfer(transfer([2d0, 1d0*n], [0]), y))*x(1)
  end subroutine

  subroutine records(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(cell), allocatable :: cells(:)
    integer :: i
    cells = [(cell(i, x(i)), i=1, n)]
    cells = [cshift(cells, 2), cell(7, y(1))]
    cells = pack(cells, cells%tag /= 3)
    y = y*cells(:m)%mass*cells(2:m + 1)%tag
    call square(cells%mass)
    call weigh(cells(n:1:-1), y)
  end subroutine

  subroutine square(a)
    real(8) :: a(:)
    a = a*a
  end subroutine

  subroutine weigh(cells, y)
    type(cell) :: cells(:)
    real(8) :: y(:)
    y = y + cells(:size(y))%mass/cells(:size(y))%tag
  end subroutine

  subroutine overlaps(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), allocatable :: a(:)
    a = x*x
    a(2:) = a(:n - 1)
    a = a(n:2:-1)
    a = a(2:)
    y(m:1:-1) = y
    y = y*a(:m)
  end subroutine

  subroutine strings(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    character(:), allocatable :: name
    character(8) :: words(2)
    name = repeat('ab', n)//'  '
    name = trim(adjustl(name(3:)))
    words = [character(8) :: name, 'c']
    words = cshift(words, 1)
    y = y*x(:m)*len(name)/n + index(words(2), 'ba')*x(1) + count(len_trim(words) > 1)*x(2)
  end subroutine
end module

program main
  use checking
  use kernels
  CHECK(shifts)
  CHECK(reshapes)
  CHECK(packs)
  CHECK(transfers)
  CHECK(records)
  CHECK(overlaps)
  CHECK(strings)
  print *, 'PASS'
end program
