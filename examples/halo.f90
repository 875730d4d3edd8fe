! The gradient of a heat solver that is split between MPI ranks, checked against that of the same solver on one rank.
!
! Each rank owns a strip of columns, and swaps a halo with its neighbours before every step. The hook is called as in a
! serial program, on every rank, and each gets the gradient for its own strip.
! ranks: 2 4
module strip
  implicit none
  include 'mpif.h'
  integer, parameter :: dp = kind(1d0), rows = 16, columns = 24

contains

  subroutine swap_halos(comm, width, u)
    integer, intent(in) :: comm, width
    real(dp), intent(inout), asynchronous :: u(rows, 0:width + 1)
    integer :: rank, ranks, west, east, requests(4), error

    call mpi_comm_rank(comm, rank, error)
    call mpi_comm_size(comm, ranks, error)
    west = merge(rank - 1, mpi_proc_null, rank > 0)
    east = merge(rank + 1, mpi_proc_null, rank < ranks - 1)
    call mpi_irecv(u(1, 0), rows, mpi_double_precision, west, 0, comm, requests(1), error)
    call mpi_irecv(u(1, width + 1), rows, mpi_double_precision, east, 0, comm, requests(2), error)
    call mpi_isend(u(1, 1), rows, mpi_double_precision, west, 0, comm, requests(3), error)
    call mpi_isend(u(1, width), rows, mpi_double_precision, east, 0, comm, requests(4), error)
    call mpi_waitall(4, requests, mpi_statuses_ignore, error)
  end subroutine swap_halos

  ! Spreads heat with a conductivity that grows with it. The energy is that of the whole plate, on every rank.
  subroutine solve(comm, width, initial, energy)
    integer, intent(in) :: comm, width
    real(dp), intent(in) :: initial(rows, width)
    real(dp), intent(out) :: energy
    real(dp) :: u(rows, 0:width + 1)
    integer :: step, error

    u = 0
    u(:, 1:width) = initial
    do step = 1, 20
      call swap_halos(comm, width, u)
      associate (here => u(2:rows - 1, 1:width))
        here = here + 0.1_dp*(1 + here**2)*(u(:rows - 2, 1:width) + u(3:, 1:width) &
                                            + u(2:rows - 1, :width - 1) + u(2:rows - 1, 2:) - 4*here)
      end associate
    end do
    call mpi_allreduce(sum(u(:, 1:width)**2), energy, 1, mpi_double_precision, mpi_sum, comm, error)
  end subroutine solve
end module strip

program halo
  use enzyme
  use strip
  implicit none
  real(dp) :: plate(rows, columns), serial(rows, columns), difference
  real(dp), allocatable :: own(:, :)
  integer :: rank, ranks, first, last, i, j, error

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  plate = reshape([((sin(0.4_dp*i)*cos(0.3_dp*j), i=1, rows), j=1, columns)], shape(plate))
  first = rank*columns/ranks + 1
  last = (rank + 1)*columns/ranks

  serial = gradient(mpi_comm_self, plate)
  own = gradient(mpi_comm_world, plate(:, first:last))
  call mpi_allreduce(maxval(abs(own - serial(:, first:last)))/maxval(abs(serial)), difference, 1, &
                     mpi_double_precision, mpi_max, mpi_comm_world, error)
  if (rank == 0) print '(a, i0, a, es8.1)', 'On ', ranks, ' ranks the gradient differs from the serial one by', difference
  call mpi_finalize(error)
  if (.not. difference < 1e-12_dp) error stop

contains

  function gradient(comm, initial)
    integer, intent(in) :: comm
    real(dp), intent(in), contiguous :: initial(:, :)
    real(dp) :: gradient(rows, size(initial, 2)), energy, seed
    integer :: me

    ! The seeds of all ranks add up. Each has the same energy, so only one counts it.
    call mpi_comm_rank(comm, me, error)
    seed = merge(1, 0, me == 0)
    gradient = 0
    call enzyme_autodiff(solve, enzyme_const, comm, enzyme_const, size(initial, 2), initial, gradient, energy, seed)
  end function gradient
end program halo
